/* SPDX-License-Identifier: MIT */
/* Ways to the server: TLS, several addresses, sentinels, and a cluster's own list of its nodes. */
#include "fleet.h"

#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void run_program(const char *const *arguments)
{
    process_result result = process_run(arguments, nullptr);
    if (result.status != 0)
        fail_msg("%s", result.errors);
    process_result_free(&result);
}

/* Each is its own authority, in one file with its key. */
static void make_certificate_for(const char *file, const char *name)
{
    run_program(ARGUMENTS("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                          "/CN=test", "-addext", name, "-keyout", file, "-out", file));
}

static void make_certificate(const char *file)
{
    make_certificate_for(file, "subjectAltName=IP:127.0.0.1");
}

static void tls_checks_the_server_and_proves_the_client(void **)
{
    char port[8], url[64], by_name[64];
    assert_int_equal(chdir(server.folder), 0);
    make_certificate("server.pem");
    make_certificate("client.pem");
    snprintf(port, sizeof port, "%d", server.bus.number);
    snprintf(url, sizeof url, "rediss://127.0.0.1:%s", port);
    snprintf(by_name, sizeof by_name, "rediss://localhost:%s", port);
    redis_server_kill(&server);
    redis_server_restart(&server, ARGUMENTS("--tls-port", port, "--tls-cert-file", "server.pem",
                                            "--tls-key-file", "server.pem", "--tls-ca-cert-file",
                                            "client.pem"));

    expect_refused(enlist((lapse_store_options){.url = url, .cert_file = "client.pem"}),
                   "TLS failed: self-signed");
    expect_refused(enlist((lapse_store_options){
                       .url = by_name, .ca_file = "server.pem", .cert_file = "client.pem"}),
                   "hostname mismatch");
    expect_refused(enlist((lapse_store_options){.url = url, .ca_file = "server.pem"}),
                   "certificate required");
    member *watcher = join_with(
        (lapse_store_options){.url = url, .ca_file = "server.pem", .cert_file = "client.pem"});
    beat_numbers(watcher, 0, 20000);
    expect_numbers(watcher, LAPSE_STORE_DOWN, 0, 20000);

    const char *problem;
    lapse_store_options options = {sizeof options, url, .timeout = TIMEOUT,
                                   .cert_file = "client.pem", .key_file = "server.pem"};
    assert_null(lapse_store_new(&options, 0, &problem));
    assert_non_null(strstr(problem, "not the certificate's"));
    options.url = server.url;
    assert_null(lapse_store_new(&options, 0, &problem));
    assert_non_null(strstr(problem, "rediss://"));
    assert_int_equal(chdir("/"), 0);
}

/* 0 if it read something; or else why not. */
static int read_tls(SSL *peer)
{
    char bytes[256];
    return SSL_get_error(peer, SSL_read(peer, bytes, sizeof bytes));
}

static void a_watcher_ends_tls_with_a_close_notify_and_its_forked_child_does_not(void **)
{
    char url[64];
    assert_int_equal(chdir(server.folder), 0);
    make_certificate("server.pem");
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    assert_true(SSL_CTX_use_certificate_chain_file(context, "server.pem") &&
                SSL_CTX_use_PrivateKey_file(context, "server.pem", SSL_FILETYPE_PEM));
    reserved_port port = reserve_port();
    assert_int_equal(listen(port.holder, 8), 0);
    snprintf(url, sizeof url, "rediss://127.0.0.1:%d", port.number);
    member *watcher =
        enlist((lapse_store_options){.url = url, .timeout = 60000 * MS, .ca_file = "server.pem"});
    run_round(), run_round();
    SSL *peer = SSL_new(context);
    SSL_set_fd(peer, accept4(port.holder, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    SSL_set_accept_state(peer);
    RUN_UNTIL(read_tls(peer) == SSL_ERROR_NONE); /* its greeting */

    pid_t child = fork();
    if (child == 0) {
        lapse_store_free(watcher->store);
        _exit(0);
    }
    assert_int_equal(waitpid(child, nullptr, 0), child);
    assert_int_equal(read_tls(peer), SSL_ERROR_WANT_READ);
    kill_member(watcher);
    int ending;
    RUN_UNTIL((ending = read_tls(peer)) != SSL_ERROR_WANT_READ);
    assert_int_equal(ending, SSL_ERROR_ZERO_RETURN);

    close(SSL_get_fd(peer)), close(port.holder);
    SSL_free(peer);
    SSL_CTX_free(context);
    assert_int_equal(chdir("/"), 0);
}

static void make_replica(const redis_server *replica)
{
    COMMAND(&server, "CONFIG SET repl-diskless-sync-delay 0");
    COMMAND(replica, "REPLICAOF 127.0.0.1 %d", server.port.number);
    RUN_UNTIL(says(replica, "INFO replication", "master_link_status:up"));
}

/* Half of the keys die while `fail_over` runs. Each is reported, and no other. */
static void expect_deaths_across(const char *url, void (*fail_over)(const redis_server *),
                                 const redis_server *node)
{
    member *watcher = join_with((lapse_store_options){.url = url});
    watcher->last = 200;
    RUN_UNTIL(stored_keys(&server) == 200);
    run_for(TIMEOUT);
    redis_server_kill(&server);
    watcher->last = 100;
    await_notice(watcher, LAPSE_STORE_AWAY);
    fail_over(node);
    expect_numbers(watcher, LAPSE_STORE_DOWN, 100, 200);
    expect_no_other_verdict(watcher);
}

static void promote(const redis_server *replica)
{
    COMMAND(replica, "REPLICAOF NO ONE");
}

static void of_several_addresses_the_one_that_takes_writes_is_used(void **)
{
    char url[96];
    redis_server replica = redis_server_start(nullptr);
    make_replica(&replica);
    snprintf(url, sizeof url, "%s,127.0.0.1:%d,127.0.0.1:%d", replica.url, server.bus.number,
             server.port.number);
    expect_deaths_across(url, promote, &replica);
    redis_server_stop(&replica);
}

static void leave_it_to(const redis_server *)
{
}

/* It watches `target` as `name`, with any further lines of configuration. */
static redis_server start_sentinel(const char *name, const redis_server *target, const char *more)
{
    char path[sizeof server.folder + 16];
    redis_server sentinel = {.port = reserve_port()};
    snprintf(path, sizeof path, "%s/sentinel-%d", server.folder, sentinel.port.number);
    FILE *file = fopen(path, "w");
    if (!file)
        abort();
    fprintf(file, "bind 127.0.0.1\nport %d\nsentinel monitor %s 127.0.0.1 %d 1\n%s\n",
            sentinel.port.number, name, target->port.number, more);
    fclose(file);
    sentinel.process =
        process_start(ARGUMENTS(redis_server_program(), path, "--sentinel"), nullptr);
    return sentinel;
}

static void await_log(const redis_server *sentinel, const char *part)
{
    for (char text[512] = ""; !strstr(text, part);)
        assert_true(process_read_line(sentinel->process.output, text, sizeof text, 60000));
}

static void stop_sentinel(redis_server *sentinel)
{
    redis_server_kill(sentinel);
    close(sentinel->port.holder);
}

static const char *sentinel_url(const char *login, int first_port, int second_port)
{
    static char url[128];
    snprintf(url, sizeof url, "redis+sentinel://%s127.0.0.1:%d,127.0.0.1:%d/main", login,
             first_port, second_port);
    return url;
}

static void sentinels_name_the_primary_and_its_successor(void **)
{
    redis_server replica = redis_server_start(nullptr);
    make_replica(&replica);
    redis_server sentinel =
        start_sentinel("main", &server, "sentinel down-after-milliseconds main 2000");
    await_log(&sentinel, "+slave ");
    expect_deaths_across(sentinel_url("", server.bus.number, sentinel.port.number), leave_it_to,
                         &sentinel);
    stop_sentinel(&sentinel);
    redis_server_stop(&replica);
}

static void sentinels_refuse_a_watcher_only_if_all_of_them_do(void **)
{
    redis_server sentinel = start_sentinel("other", &server, "");
    await_log(&sentinel, "+monitor ");
    int ignorant = sentinel.port.number, down = server.bus.number;
    for (int order = 0; order < 2; order++) {
        member *watcher = enlist((lapse_store_options){
            .url = sentinel_url("", order ? ignorant : down, order ? down : ignorant)});
        RUN_UNTIL(watcher->away || watcher->notices[LAPSE_STORE_REFUSED]);
        run_for(2 * TIMEOUT);
        assert_int_equal(watcher->notices[LAPSE_STORE_REFUSED], 0);
    }
    expect_refused(enlist((lapse_store_options){.url = sentinel_url("", ignorant, ignorant)}),
                   "knows no primary of that name");
    stop_sentinel(&sentinel);
}

static void sentinels_take_the_user_that_the_manual_lists(void **)
{
    static const char manual[] = SOURCE_DIR "/docs/store.md";
    char users[256];
    process_result rule = process_run(ARGUMENTS("grep", "^user lapse ", manual), nullptr);
    snprintf(users, sizeof users, "user default off\n%s", rule.output);
    process_result_free(&rule);
    redis_server sentinel = start_sentinel("main", &server, users);
    await_log(&sentinel, "+monitor ");
    lapse_store_options options = {.url =
                                       sentinel_url("", sentinel.port.number, sentinel.port.number),
                                   .sentinel_user = "lapse",
                                   .sentinel_password = "secret"};
    expect_refused(enlist(options), "wrong user or password");
    options.sentinel_password = "PASSWORD";
    expect_no_other_verdict(join_with(options));
    stop_sentinel(&sentinel);
}

/* The login has no right to ROLE, as the manual's user has none. */
static void a_replica_that_takes_writes_gets_none(void **)
{
    char list[96];
    redis_server replica = redis_server_start(ARGUMENTS("--replica-read-only", "no"));
    make_replica(&replica);
    COMMAND(&server, "ACL SETUSER plain on >word ~* +@all -role -info -hello");
    COMMAND(&replica, "ACL SETUSER plain on >word ~* +@all -role -info -hello");
    redis_server stale = start_sentinel("main", &replica, ""),
                 right = start_sentinel("main", &server, "");
    await_log(&stale, "+monitor "), await_log(&right, "+monitor ");
    snprintf(list, sizeof list, "%s,127.0.0.1:%d", replica.url, server.port.number);
    const char *urls[] = {sentinel_url("plain:word@", stale.port.number, right.port.number), list};
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        COMMAND(&server, "FLUSHALL");
        member *watcher = join_with((lapse_store_options){.url = urls[i]});
        assert_int_equal(COMMAND(&server, "DBSIZE"), 16 * 6);
        expect_no_other_verdict(watcher);
        kill_member(watcher);
    }
    stop_sentinel(&stale), stop_sentinel(&right);

    /* It becomes a replica while the watcher is connected. */
    promote(&replica);
    member *watcher = join_with((lapse_store_options){.url = list});
    COMMAND(&server, "FLUSHALL");
    make_replica(&replica);
    RUN_UNTIL(COMMAND(&server, "DBSIZE") == 16LL * 6);
    expect_no_other_verdict(watcher);
    redis_server_stop(&replica);
}

static void a_tls_cluster_that_announces_addresses_is_joined_by_its_name(void **)
{
    char port[8], url[64];
    char file[sizeof server.folder + 16];
    snprintf(file, sizeof file, "%s/server.pem", server.folder);
    make_certificate_for(file, "subjectAltName=DNS:*.cache.test");
    redis_server other = redis_server_start(nullptr), *nodes[] = {&server, &other};
    reserved_port secure[] = {reserve_port(), reserve_port()};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        snprintf(port, sizeof port, "%d", secure[i].number);
        redis_server_kill(nodes[i]);
        redis_server_restart(nodes[i], ARGUMENTS("--cluster-enabled", "yes", "--tls-cluster", "yes",
                                                 "--tls-port", port, "--tls-cert-file", file,
                                                 "--tls-key-file", file, "--tls-ca-cert-file", file,
                                                 "--tls-auth-clients", "no"));
        COMMAND(nodes[i], "CLUSTER SET-CONFIG-EPOCH %d", (int)i + 1);
        COMMAND(nodes[i], "CLUSTER ADDSLOTSRANGE %d %d", (int)i * 8192, (int)i * 8192 + 8191);
    }
    COMMAND(&server, "CLUSTER MEET 127.0.0.1 %s %d", port, other.bus.number);
    RUN_UNTIL(says(&server, "CLUSTER INFO", "cluster_state:ok") &&
              says(&other, "CLUSTER INFO", "cluster_state:ok"));

    snprintf(url, sizeof url, "rediss://127.0.0.1:%s", port);
    lapse_store_options options = {.url = url, .ca_file = file};
    expect_refused(enlist(options), "IP address mismatch");
    options.tls_name = "node.other.test";
    expect_refused(enlist(options), "hostname mismatch");
    options.tls_name = "node.cache.test";
    expect_no_other_verdict(join_with(options));
    assert_int_equal(COMMAND(&server, "DBSIZE"), 8 * 6);
    redis_server_stop(&other);
    close(secure[0].holder), close(secure[1].holder);
}

static void take_over(const redis_server *replica)
{
    COMMAND(replica, "CLUSTER FAILOVER TAKEOVER");
}

static size_t listed_servers(void)
{
    redisReply *ranges = redis_server_call(&server, "CLUSTER SLOTS");
    size_t count = ranges->element[0]->elements - 2;
    freeReplyObject(ranges);
    return count;
}

/* No MOVED ever names the replica of a cluster's only primary. */
static void a_cluster_of_one_primary_names_its_replica(void **)
{
    const char *const *clustered =
        ARGUMENTS("--cluster-enabled", "yes", "--repl-diskless-sync-delay", "0");
    redis_server_kill(&server);
    redis_server_restart(&server, clustered);
    redis_server replica = redis_server_start(clustered);
    COMMAND(&server, "CLUSTER ADDSLOTSRANGE 0 16383");
    COMMAND(&replica, "CLUSTER MEET 127.0.0.1 %d %d", server.port.number, server.bus.number);
    redisReply *id = redis_server_call(&server, "CLUSTER MYID");
    RUN_UNTIL(says(&replica, "CLUSTER NODES", id->str));
    COMMAND(&replica, "CLUSTER REPLICATE %s", id->str);
    freeReplyObject(id);
    RUN_UNTIL(says(&server, "CLUSTER INFO", "cluster_state:ok") &&
              says(&server, "CLUSTER NODES", "slave") &&
              says(&replica, "INFO replication", "master_link_status:up"));
    /* A replica is listed once the others know that it has data. */
    COMMAND(&server, "SET data 1");
    RUN_UNTIL(listed_servers() == 2);
    expect_deaths_across(server.url, take_over, &replica);
    redis_server_stop(&replica);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(tls_checks_the_server_and_proves_the_client),
        FLEET_TEST(a_watcher_ends_tls_with_a_close_notify_and_its_forked_child_does_not),
        FLEET_TEST(of_several_addresses_the_one_that_takes_writes_is_used),
        FLEET_TEST(sentinels_name_the_primary_and_its_successor),
        FLEET_TEST(sentinels_refuse_a_watcher_only_if_all_of_them_do),
        FLEET_TEST(sentinels_take_the_user_that_the_manual_lists),
        FLEET_TEST(a_replica_that_takes_writes_gets_none),
        FLEET_TEST(a_tls_cluster_that_announces_addresses_is_joined_by_its_name),
        FLEET_TEST(a_cluster_of_one_primary_names_its_replica),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
