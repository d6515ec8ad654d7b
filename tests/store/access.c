/* SPDX-License-Identifier: MIT */
/* Getting in: options, logins, databases, host names, and what a monitor turns down. */
#include "fleet.h"

#include <errno.h>
#include <netdb.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static member *enlist_as(const char *login, const char *path, const char *password)
{
    char url[128];
    snprintf(url, sizeof url, "redis://%s127.0.0.1:%d%s", login, server.port.number, path);
    return enlist((lapse_store_options){.url = url, .password = password});
}

static void bad_options_are_named(void **)
{
    const size_t size = sizeof(lapse_store_options);
    const struct {
        lapse_store_options options;
        const char *part;
    } cases[] = {
        {{0, server.url, .timeout = TIMEOUT}, "size"},
        {{size, nullptr, .timeout = TIMEOUT}, "URL"},
        {{size, server.url, .timeout = LAPSE_STORE_MIN_TIMEOUT - 1}, "at least 100ms"},
        {{size, server.url, .timeout = TIMEOUT, .name = ""}, "name"},
        {{size, server.url, .timeout = TIMEOUT, .name = "{a}"}, "name"},
        {{size, server.url, .timeout = TIMEOUT, .max_keys = LAPSE_MAX_KEYS + 1}, "keys"},
        {{size, server.url, .timeout = TIMEOUT, .sentinel_user = "a"}, "needs a password"},
        {{size, server.url, .timeout = TIMEOUT, .tls_name = "a b"}, "TLS name"},
        {{size, server.url, .timeout = TIMEOUT, .tls_name = "a"}, "rediss://"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *problem = "";
        assert_null(lapse_store_new(&cases[i].options, 0, &problem));
        assert_int_equal(errno, EINVAL);
        assert_non_null(strstr(problem, cases[i].part));
    }
}

static void a_password_comes_from_the_url_or_else_the_options(void **)
{
    expect_refused(enlist_as(":secret@", "", nullptr), "not be set up for a password");
    COMMAND(&server, "CONFIG SET requirepass %s", "se/cr@t %");
    expect_refused(enlist_as("", "", nullptr), "it needs a password");
    expect_refused(enlist_as(":secret@", "", "se/cr@t %"), "wrong user or password");
    await_notice(enlist_as(":se/cr@t%20%25@", "", "secret"), LAPSE_STORE_JOINED);
    await_notice(enlist_as("", "", "se/cr@t %"), LAPSE_STORE_JOINED);
}

static void a_server_that_repeats_the_password_is_not_quoted(void **)
{
    redis_server_kill(&server);
    redis_server_restart(&server, ARGUMENTS("--rename-command", "AUTH", "LOGIN"));
    expect_refused(enlist_as(":secret@", "", nullptr), "login refused");
}

static void a_user_needs_only_the_rights_that_the_manual_lists(void **)
{
    char rule[1024] = "";
    bool found = false;
    FILE *manual = fopen(SOURCE_DIR "/docs/store.md", "r");
    while (manual && !found && fgets(rule, sizeof rule, manual))
        found = strncmp(rule, "ACL SETUSER", strlen("ACL SETUSER")) == 0;
    if (manual)
        fclose(manual);
    assert_true(found);
    rule[strcspn(rule, "\n")] = '\0';
    COMMAND(&server, rule);
    static const char *const dangers[] = {"FLUSHALL", "KEYS *", "CLIENT KILL ID 1", "SCRIPT FLUSH",
                                          "EVAL 1 0"};
    redisContext *user = redis_server_connect(&server);
    integer_of(redisCommand(user, "AUTH lapse PASSWORD"));
    for (size_t i = 0; i < COUNT_OF(dangers); i++) {
        redisReply *reply = redisCommand(user, dangers[i]);
        assert_true(reply->type == REDIS_REPLY_ERROR && strstr(reply->str, "NOPERM"));
        freeReplyObject(reply);
    }
    redisFree(user);

    /* It also has every command that the script names. */
    static const char scripts[] = SOURCE_DIR "/src/store/script";
    process_result named =
        process_run(ARGUMENTS("grep", "-rhoP", "redis.call\\('\\K\\w+", scripts), nullptr);
    assert_int_equal(named.status, 0);
    for (char *rest = named.output, *name; (name = strsep(&rest, "\n")) && *name;)
        if (!strcasestr(rule, name))
            fail_msg("the manual's rule lacks %s", name);
    process_result_free(&named);
    COMMAND(&server, "ACL SETUSER guest on >secret ~other:* +@all");
    expect_refused(enlist_as("guest:secret@", "", nullptr), "NOPERM");
    expect_no_other_verdict(enlist_as("lapse@", "", "PASSWORD"));
}

static void a_server_that_cannot_save_is_away_and_refuses_nobody(void **)
{
    char dump[sizeof server.folder + 16];
    snprintf(dump, sizeof dump, "%s/dump.rdb", server.folder);
    assert_int_equal(mkdir(dump, 0700), 0);
    COMMAND(&server, "CONFIG SET save %s", "3600 1");
    COMMAND(&server, "BGSAVE");
    RUN_UNTIL(says(&server, "PING", "MISCONF"));
    member *watcher = enlist((lapse_store_options){});
    RUN_UNTIL(watcher->away || watcher->notices[LAPSE_STORE_REFUSED]);
    COMMAND(&server, "CONFIG SET save %s", "");
    expect_no_other_verdict(watcher);
    assert_int_equal(watcher->notices[LAPSE_STORE_REFUSED], 0);
}

static void databases_hold_separate_monitors(void **)
{
    expect_refused(enlist_as("", "/99", nullptr), "DB index is out of range");
    expect_no_other_verdict(enlist_as("", "/3", nullptr));
    assert_int_equal(COMMAND(&server, "DBSIZE"), 0);
}

static reserved_port dead_end;
static sem_t resolver_may_answer;

int __real_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found);

/* The linker sends the library here. "twins" has two addresses, and the first refuses. */
int __wrap_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found)
{
    if (hints->ai_flags & AI_NUMERICHOST)
        return __real_getaddrinfo(host, port, hints, found);
    sem_wait(&resolver_may_answer);
    if (strcmp(host, "twins") != 0)
        return EAI_NONAME;
    char dead_port[8];
    snprintf(dead_port, sizeof dead_port, "%d", dead_end.number);
    int error = __real_getaddrinfo("127.0.0.1", dead_port, hints, found);
    return error ? error : __real_getaddrinfo("127.0.0.1", port, hints, &(*found)->ai_next);
}

static void a_name_is_looked_up_without_waiting_and_each_address_is_tried(void **)
{
    char twins[64], nobody[64];
    dead_end = reserve_port();
    sem_init(&resolver_may_answer, 0, 0);
    snprintf(twins, sizeof twins, "redis://twins:%d", server.port.number);
    snprintf(nobody, sizeof nobody, "redis://nobody:%d", server.port.number);
    member *hasty = enlist((lapse_store_options){.url = twins});
    member *patient = enlist((lapse_store_options){.url = twins, .timeout = 60000 * MS});
    member *lost = enlist((lapse_store_options){.url = nobody, .timeout = 60000 * MS});
    run_for(TIMEOUT);
    kill_member(hasty); /* its thread is still looking */
    for (int i = 0; i < 1000; i++)
        sem_post(&resolver_may_answer);
    await_notice(patient, LAPSE_STORE_JOINED);
    assert_int_equal(patient->notices[LAPSE_STORE_AWAY], 0);
    assert_non_null(strstr(await_notice(lost, LAPSE_STORE_AWAY), gai_strerror(EAI_NONAME)));
    close(dead_end.holder);
}

static void a_server_of_another_kind_is_away(void **)
{
    const char *answers[] = {"HTTP/1.1 400 Bad Request\r\n\r\n", "+OK\r\n", ":1\r\n", "*0\r\n", ""};
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        char url[64];
        reserved_port port = reserve_port();
        assert_int_equal(listen(port.holder, 8), 0);
        snprintf(url, sizeof url, "redis://127.0.0.1:%d", port.number);
        member *watcher = enlist((lapse_store_options){.url = url});
        run_round(), run_round();
        int peer = accept4(port.holder, nullptr, nullptr, SOCK_CLOEXEC);
        assert_int_equal(write(peer, answers[i], strlen(answers[i])), strlen(answers[i]));
        assert_non_null(strstr(await_notice(watcher, LAPSE_STORE_AWAY), url + strlen("redis://")));
        assert_int_equal(watcher->notices[LAPSE_STORE_JOINED], 0);
        kill_member(watcher);
        close(peer), close(port.holder);
    }
}

/*
 * With no keys, a healthy watcher writes only every ten seconds. So those that are paused here look
 * healthy for much longer than the stall limit, and cost the server nothing.
 */
static void one_watcher_too_many_is_refused_and_no_idle_one_makes_way(void **)
{
    const lapse_store_options options = {.timeout = 4000 * MS};
    uint64_t start = steady_time();
    for (size_t i = 0; i < 64; i++)
        join_with(options)->paused = true;
    run_for(options.timeout / 4);
    member *newcomer = enlist(options);
    RUN_UNTIL(newcomer->notices[LAPSE_STORE_REFUSED] || newcomer->notices[LAPSE_STORE_JOINED]);
    if (steady_time() > start + 25000 * MS)
        skip(); /* the first of them is truly overdue */
    assert_int_equal(newcomer->notices[LAPSE_STORE_JOINED], 0);
    expect_refused(newcomer, "limit of 64 watchers");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(bad_options_are_named),
        FLEET_TEST(a_password_comes_from_the_url_or_else_the_options),
        FLEET_TEST(a_server_that_repeats_the_password_is_not_quoted),
        FLEET_TEST(a_user_needs_only_the_rights_that_the_manual_lists),
        FLEET_TEST(a_server_that_cannot_save_is_away_and_refuses_nobody),
        FLEET_TEST(databases_hold_separate_monitors),
        FLEET_TEST(a_name_is_looked_up_without_waiting_and_each_address_is_tried),
        FLEET_TEST(a_server_of_another_kind_is_away),
        FLEET_TEST(one_watcher_too_many_is_refused_and_no_idle_one_makes_way),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
