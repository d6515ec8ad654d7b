/* SPDX-License-Identifier: MIT */
#include "options.h"

#include <getopt.h>
#include <stdlib.h>

#include <lapse/monitor.h>

#include "duration.h"
#include "report.h"

constexpr size_t DEFAULT_MAX_KEYS = 20'000'000;

const char watch_help[] =
    "Usage: lapse watch --timeout DURATION [OPTION...]\n"
    "Take each line of standard input as a beat, timed on arrival, and print a line when\n"
    "a key goes silent or comes back: when, down or up, the key, and its last beat.\n"
    "\n"
    "  --timeout DURATION  the silence that a key is allowed, such as 500ms, 5s or 1h30m\n"
    "  --timeouts FILE     other timeouts for some keys, in lines such as: 2h battery-*\n"
    "  --key FIELD         a column number from 1, a header name, a name= or a JSON member\n"
    "                      (default: the whole line)\n"
    "  --pattern REGEX     or take the key from the group (?<key>...) of a PCRE2 pattern\n"
    "  --separator CHAR    what stands between fields: a character, tab or blanks\n"
    "  --header            the first line is a header; --no-header says that it is not\n"
    "  --udp [HOST:]PORT   take beats as datagrams instead (default host: loopback)\n"
    "  --http [HOST:]PORT  also serve POST, GET and DELETE /keys/KEY, /down and /metrics\n"
    "                      (default host: loopback; any other needs LAPSE_HTTP_TOKEN, or\n"
    "                      LAPSE_HTTP_BEAT_TOKEN, a secret that can only beat);\n"
    "                      with </dev/null, run on those beats alone\n"
    "  --expect FILE       keys, one a line, that go down if they never beat\n"
    "  --canary KEY        a key that the source itself sends often: while it is silent,\n"
    "                      no other key goes down (its timeout: a quarter of the shortest)\n"
    "  --state FILE        keep keys and their status across a restart\n"
    "  --grace DURATION    how long an expected key has for its first beat (default: its\n"
    "                      timeout), and the least that a restored key has\n"
    "  --forget DURATION   drop a key once it has been down this long, unless it is\n"
    "                      expected (default: never)\n"
    "  --max-keys COUNT    refuse new keys beyond this many (default: 20000000)\n"
    "  --json              print JSON lines\n"
    "  --help              show this\n"
    "\n"
    "To share one monitor with other watchers, on Valkey or Redis:\n"
    "  --store URL         redis://[[USER]:PASSWORD@]HOST[:PORT][,HOST...][/DATABASE];\n"
    "                      rediss:// for TLS; redis+sentinel://HOST,.../PRIMARY for Sentinel\n"
    "                      (the password may be in LAPSE_STORE_PASSWORD instead)\n"
    "  --name NAME         which monitor in the store (default: default)\n"
    "  --watcher NAME      go on printing where the last watcher of this name stopped\n"
    "  --set-timeouts      give the monitor this --timeout, --timeouts and --forget;\n"
    "                      without it, a watcher that differs from the store is refused\n"
    "  --tls-ca FILE       who vouches for the server (default: the system's authorities)\n"
    "  --tls-cert FILE     a client certificate, and with --tls-key FILE its key\n"
    "\n"
    "SIGUSR1 lists the keys that are down. Edits to the files of --timeouts and --expect\n"
    "take effect within a second. Time for which the watcher itself was paused does not\n"
    "count as silence. While beats wait or may be lost, a verdict is put off, for up to\n"
    "twice the timeout.\n";

static bool is_number_within(const char *string, unsigned long least, unsigned long most)
{
    char *end;
    unsigned long number = strtoul(string, &end, 10);
    return is_digit(*string) && !*end && number >= least && number <= most;
}

static int address_option(const char *option, const char *value, listen_address *address)
{
    if (address->port)
        return report_usage("watch", "%s is given twice", option);
    const char *colon = strrchr(value, ':');
    text host = text_between(value, colon ? colon : value);
    bool bracketed = host.size > 2 && colon[-1] == ']' && text_skip(&host, "[");
    host.size -= bracketed;
    address->port = colon ? colon + 1 : value;
    if (!is_number_within(address->port, 0, UINT16_MAX) || host.size >= sizeof address->host ||
        (!bracketed && memchr(host.data, ':', host.size)))
        return report_usage("watch", "%s %s is not like 9000, 0.0.0.0:9000 or [::1]:9000", option,
                            QUOTED(value));
    memcpy(address->host, host.data, host.size);
    return 0;
}

static int max_keys_option(const char *value, size_t *max_keys)
{
    if (!is_number_within(value, 1, LAPSE_MAX_KEYS))
        return report_usage("watch", "--max-keys %s is not a number from 1 to %d", QUOTED(value),
                            LAPSE_MAX_KEYS);
    *max_keys = strtoul(value, nullptr, 10);
    return 0;
}

static int file_option(const char *option, const char *value, const char **path)
{
    if (*path)
        return report_usage("watch", "%s is given twice", option);
    if (strstr(value, "://")) /* later messages would show its password */
        return report_usage("watch", "%s takes a file; a store is named with --store", option);
    *path = value;
    return *value ? 0 : report_usage("watch", "%s needs a file name", option);
}

static int canary_option(const char *value, text *key)
{
    if (key->size)
        return report_usage("watch", "--canary is given twice");
    *key = text_of(value);
    if (text_trim(*key).size == 0 || key->size > LAPSE_MAX_KEY_SIZE)
        return report_usage("watch", "--canary needs a key of 1 to %d bytes", LAPSE_MAX_KEY_SIZE);
    return 0;
}

static int take_option(int letter, char **argv, watch_options *options)
{
    switch (letter) {
    case 't':
        return duration_option("watch", "--timeout", optarg, &options->timeout);
    case 'g':
        return duration_option("watch", "--grace", optarg, &options->grace);
    case 'f':
        return duration_option("watch", "--forget", optarg, &options->forget);
    case 'm':
        return max_keys_option(optarg, &options->max_keys);
    case 'u':
        return address_option("--udp", optarg, &options->udp);
    case 'H':
        return address_option("--http", optarg, &options->http);
    case 'T':
        return file_option("--timeouts", optarg, &options->timeouts);
    case 'e':
        return file_option("--expect", optarg, &options->expect);
    case 'c':
        return canary_option(optarg, &options->canary);
    case 's':
        return file_option("--state", optarg, &options->state);
    case 'S':
        if (options->store)
            return report_usage("watch",
                                "--store is given twice; put commas between its addresses");
        options->store = optarg;
        return 0;
    case 'n':
        options->name = optarg;
        return 0;
    case 'w':
        options->watcher = optarg;
        return 0;
    case 'R':
        options->set_timeouts = true;
        return 0;
    case 'A':
        return file_option("--tls-ca", optarg, &options->tls_ca);
    case 'C':
        return file_option("--tls-cert", optarg, &options->tls_cert);
    case 'K':
        return file_option("--tls-key", optarg, &options->tls_key);
    case 'j':
        options->json = true;
        return 0;
    case 'h':
        options->help = true;
        return 0;
    default:
        if (letter >= OPTION_KEY)
            return input_option(&options->input, letter, optarg);
        if (strstr(argv[optind - 1], "://")) /* the option alone says enough */
            argv[optind - 1][strcspn(argv[optind - 1], "=")] = '\0';
        return report_option("watch", letter, argv);
    }
}

int watch_options_parse(int argc, char **argv, watch_options *options)
{
    static const struct option known[] = {
        {"timeout", required_argument, nullptr, 't'},
        {"grace", required_argument, nullptr, 'g'},
        {"forget", required_argument, nullptr, 'f'},
        {"max-keys", required_argument, nullptr, 'm'},
        INPUT_OPTIONS,
        {"udp", required_argument, nullptr, 'u'},
        {"http", required_argument, nullptr, 'H'},
        {"timeouts", required_argument, nullptr, 'T'},
        {"expect", required_argument, nullptr, 'e'},
        {"canary", required_argument, nullptr, 'c'},
        {"state", required_argument, nullptr, 's'},
        {"store", required_argument, nullptr, 'S'},
        {"name", required_argument, nullptr, 'n'},
        {"watcher", required_argument, nullptr, 'w'},
        {"set-timeouts", no_argument, nullptr, 'R'},
        {"tls-ca", required_argument, nullptr, 'A'},
        {"tls-cert", required_argument, nullptr, 'C'},
        {"tls-key", required_argument, nullptr, 'K'},
        {"json", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {0},
    };
    *options = (watch_options){.max_keys = DEFAULT_MAX_KEYS, .input = input_options_new(false)};
    for (int letter; (letter = getopt_long(argc, argv, ":h", known, nullptr)) != -1;) {
        int status = take_option(letter, argv, options);
        if (status || options->help)
            return status;
    }
    if (optind < argc && strstr(argv[optind], "://")) /* not quoted: it may hold a password */
        return report_usage("watch", "unexpected URL: a store is named with --store");
    if (optind < argc)
        return report_usage("watch", "unexpected argument %s: beats come from standard input",
                            QUOTED(argv[optind]));
    if (!options->timeout)
        return report_usage("watch", "--timeout is required");
    const char *stray = options->name           ? "--name"
                        : options->watcher      ? "--watcher"
                        : options->set_timeouts ? "--set-timeouts"
                        : options->tls_ca || options->tls_cert || options->tls_key
                            ? "a --tls option"
                            : nullptr;
    if (stray && !options->store)
        return report_usage("watch", "%s needs --store", stray);
    if (options->state && options->store)
        return report_usage("watch",
                            "--state cannot go with --store, which keeps the state itself");
    if (options->canary.size && options->store)
        return report_usage("watch", "--canary cannot go with --store; give the watchers separate "
                                     "sources, so that one still hears the keys if another fails");

    return input_options_check(&options->input);
}
