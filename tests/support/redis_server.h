/* SPDX-License-Identifier: MIT */
/*
 * A real Redis or Valkey for tests and benchmarks: on a loopback port, in a temporary folder, with
 * no persistence unless asked. LAPSE_TEST_SERVER names the program; the default is redis-server.
 * A failure of the plumbing aborts the caller, and a server is killed when its parent ends.
 *
 * Needs support/process.c and hiredis.
 */
#ifndef SUPPORT_REDIS_SERVER_H
#define SUPPORT_REDIS_SERVER_H

#include "process.h"

#include <hiredis.h>

/* A loopback port that refuses connections, and that the system gives to nobody else. */
typedef struct {
    int number;
    int holder; /* the descriptor that keeps it: close it to let go */
} reserved_port;

/* A server that sets SO_REUSEADDR may still listen there. */
reserved_port reserve_port(void);

typedef struct {
    process process;         /* its pid is 0 while the server is killed */
    reserved_port port, bus; /* the bus is used only with --cluster-enabled yes */
    char url[sizeof "redis://127.0.0.1:65535"];
    char folder[256];
} redis_server;

/* Returns once it answers. `arguments`, such as ARGUMENTS("--hz", "100"), may be NULL. */
redis_server redis_server_start(const char *const *arguments);

/* Sets the clocks of the servers that start after the first call this far from the true time. */
void redis_server_shift_clocks(long seconds);

/* The same, but that they stand still at this time since 1970. */
void redis_server_stop_clocks(long long microseconds);

/* The program that servers are. */
const char *redis_server_program(void);

/* Ends it with SIGKILL, keeping its ports and its folder. */
void redis_server_kill(redis_server *server);

/* Starts a killed server again, with these arguments. */
void redis_server_restart(redis_server *server, const char *const *arguments);

/* Kills it if it runs, and gives up its ports and its folder. */
void redis_server_stop(redis_server *server);

/* A blocking connection, for redisFree. */
redisContext *redis_server_connect(const redis_server *server);

/* One redisCommand on a connection of its own. Never NULL; for freeReplyObject. */
redisReply *redis_server_call(const redis_server *server, const char *format, ...);

/* The number that INFO gives for `field`, such as "used_memory". */
double redis_server_info(const redis_server *server, const char *field);

/* The CPU seconds that the server has used. */
double redis_server_cpu(const redis_server *server);

#endif
