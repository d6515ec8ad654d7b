/* SPDX-License-Identifier: MIT */
/* In place of shared.c, where the command is built without liblapse-store. */
#include "report.h"
#include "verdicts.h"

verdicts *shared_verdicts_open(const watch_options *, const rules *, printer *, int *status)
{
    *status = report_usage("watch", "--store is not there: this lapse was built without hiredis "
                                    "and OpenSSL");
    return nullptr;
}
