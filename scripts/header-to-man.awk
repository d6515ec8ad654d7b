# SPDX-License-Identifier: MIT
# awk -v page=NAME -v header=lapse/X.h -v version=V -f header-to-man.awk HEADER prints a man page.
#
# The headers are the reference, so the library's man pages are made from them: the opening comment
# is the description, and every paragraph after it is a comment and the declaration that it is for.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    return "\\&" text
}

function add_comment(text) {
    sub(/^ ?\/?\*+ ?/, "", text)
    sub(/ ?\*\/$/, "", text)
    if (text == "/")
        return
    if (text ~ /^ - /)
        comment = comment ".IP \\(bu 2\n" escaped(substr(text, 4)) "\n"
    else if (text ~ /^    /)
        comment = comment ".br\n" escaped(text) "\n"
    else if (text != "" && sub(/^ */, "", text))
        comment = comment escaped(text) "\n"
    else if (comment != "")
        comment = comment ".PP\n"
    if (summary == "" && text != "") {
        summary = text
        sub(/\.( .*)?$/, "", summary)
    }
}

function end_paragraph() {
    if (code != "" && !private) {
        body = body ".PP\n.EX\n.ft B\n" code ".ft\n.EE\n"
        if (comment != "")
            body = body ".RS 4\n" comment ".RE\n"
    } else if (!private) {
        body = body comment
    }
    code = comment = private = ""
}

/SPDX-License/ { next }
/^#ifdef __cplusplus/ && ++cplusplus == 2 { exit } # what follows the declarations is private
/^#(if|ifndef|ifdef|else|endif|include)|^#define LAPSE_(API|HAS_|[A-Z_]*H$)|^extern "C"|^}$/ {
    in_function = 0
    next
}
/^{$/ { in_function = 1 }
in_function { next }
/^\/\* ---- / {
    gsub(/^\/\* ---- | ---- \*\/$/, "")
    body = body ".SS " $0 "\n"
    next
}
/^\/\*/ && code == "" { in_comment = 1 }
in_comment {
    in_comment = $0 !~ /\*\/$/
    add_comment($0)
    next
}
/^$/ { end_paragraph(); next }
{
    if (sub(/^(LAPSE_API|static inline) /, "") && match($0, /lapse_[a-z_]*\(/)) {
        private = $0 ~ /^[^(]*_\(/
        if (!private)
            names = names ", " substr($0, RSTART, RLENGTH - 1)
    }
    code = code escaped($0) "\n"
}

END {
    end_paragraph()
    print ".TH " toupper(page) " 3 \"\" \"lapse " version "\" \"Library Functions Manual\""
    print ".nh\n.ad l\n.SH NAME\n" page names " \\- " summary
    print ".SH SYNOPSIS\n.B #include <" header ">"
    print ".PP\nLink with\n.BR \\-l" (page == "lapse-store" ? page : "lapse") " ."
    printf ".SH DESCRIPTION\n%s", body
    print ".SH SEE ALSO\n.BR lapse (1),\n.BR lapse (3),\n.BR lapse-timetable (3),\n.BR lapse-atomic-timetable (3),"
    print ".BR lapse-monitor (3),\n.BR lapse-service (3),\n.BR lapse-driver (3),\n.BR lapse-store (3)"
}
