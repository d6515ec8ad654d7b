/* SPDX-License-Identifier: MIT */
#include "run.h"

#include <string.h>

const char lapse[] = BIN_DIR "/lapse";

process_result replay_with(const char *options, const char *input)
{
    char words[512], *out = words;
    const char *arguments[32] = {lapse, "replay", "--timeout=5m", words};
    for (size_t count = 4; *options; options++) {
        bool escaped = options[0] == '\\' && options[1] == ' ';
        options += escaped;
        *out++ = (char)(*options == ' ' && !escaped ? '\0' : *options);
        if (!out[-1])
            arguments[count++] = out;
    }
    *out = '\0';
    return process_run(arguments, input);
}

void expect_output(process_result result, const char *output, const char *words)
{
    if (result.status != 0 || !strstr(result.errors, words))
        fail_msg("status %d, wanted 0 and \"%s\": %s", result.status, words, result.errors);
    assert_string_equal(result.output, output);
    process_result_free(&result);
}

void expect_refusal(process_result result, int status, const char *words)
{
    if (result.status != status || !strstr(result.errors, words))
        fail_msg("status %d, wanted %d and \"%s\": %s", result.status, status, words,
                 result.errors);
    assert_string_equal(result.output, "");
    assert_int_equal(strcspn(result.errors, "\n") + 1, strlen(result.errors));
    process_result_free(&result);
}
