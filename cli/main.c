/* SPDX-License-Identifier: MIT */
/* The lapse command: picks a subcommand and hands it the rest of the arguments. */
#include <stdio.h>
#include <string.h>

#include <lapse/lapse.h>

#include "replay/replay.h"
#include "report.h"
#include "watch/watch.h"

static const char help[] =
    "Usage: lapse COMMAND [OPTION...]\n"
    "Report which keys went silent for longer than a timeout, and which came back.\n"
    "\n"
    "  replay     find the outages in logs of beats\n"
    "  watch      report outages as they happen\n"
    "\n"
    "  --help     show this; after a command, show that command's options\n"
    "  --version  show the version\n";

int main(int argc, char **argv)
{
    if (argc < 2)
        return report_usage(nullptr, "no command given");
    const char *command = argv[1];
    if (strcmp(command, "replay") == 0)
        return replay_main(argc - 1, argv + 1);
    if (strcmp(command, "watch") == 0)
        return watch_main(argc - 1, argv + 1);
    if (strcmp(command, "--help") == 0 || strcmp(command, "-h") == 0) {
        fputs(help, stdout);
        return finish_output();
    }
    if (strcmp(command, "--version") == 0) {
        printf("lapse %s\n", lapse_version());
        return finish_output();
    }
    return report_usage(nullptr, "unknown command %s", QUOTED(command));
}
