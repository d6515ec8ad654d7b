/* SPDX-License-Identifier: MIT */
/* A user's program that links liblapse-store. A watcher connects only when it is polled. */
#include <lapse/store.h>

int main(void)
{
    lapse_store_options options = {
        .size = sizeof options, .url = "redis://127.0.0.1", .timeout = LAPSE_STORE_MIN_TIMEOUT};
    lapse_store *store = lapse_store_new(&options, 0, nullptr);
    int error = store ? lapse_store_beat(store, "key", 3, 0) : LAPSE_ENOMEM;
    lapse_store_free(store);
    return error ? 1 : 0;
}
