/* SPDX-License-Identifier: MIT */
#include "redis_server.h"

#include <ftw.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr size_t MAX_ARGUMENTS = 64;
constexpr int START_TRIES = 6000;
constexpr unsigned START_PAUSE_US = 5000;

static void insist(bool worked, const char *failure, const char *detail)
{
    if (!worked) {
        fprintf(stderr, "test server: %s %s\n", failure, detail);
        abort();
    }
}

reserved_port reserve_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), yes = 1;
    insist(holder >= 0 && bind(holder, (struct sockaddr *)&address, size) == 0 &&
               setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
               getsockname(holder, (struct sockaddr *)&address, &size) == 0,
           "cannot reserve a port on", "127.0.0.1");
    return (reserved_port){ntohs(address.sin_port), holder};
}

redis_server redis_server_start(const char *const *arguments)
{
    redis_server server = {.port = reserve_port(), .bus = reserve_port()};
    const char *temporary = getenv("TMPDIR");
    snprintf(server.url, sizeof server.url, "redis://127.0.0.1:%d", server.port.number);
    snprintf(server.folder, sizeof server.folder, "%s/lapse-server-XXXXXX",
             temporary ? temporary : "/tmp");
    insist(mkdtemp(server.folder), "cannot make", server.folder);
    redis_server_restart(&server, arguments);
    return server;
}

/* Any reply but LOADING will do: a server with a password refuses the PING. */
static bool answers(const redis_server *server)
{
    redisContext *connection = redisConnect("127.0.0.1", server->port.number);
    redisReply *reply = connection && !connection->err ? redisCommand(connection, "PING") : nullptr;
    bool ready = reply && strncmp(reply->str, "LOADING", strlen("LOADING")) != 0;
    freeReplyObject(reply);
    redisFree(connection);
    return ready;
}

static volatile long long *clock_shift;

void redis_server_shift_clocks(long seconds)
{
    if (!clock_shift) {
        char path[64];
        int file = memfd_create("clock", MFD_CLOEXEC);
        insist(file >= 0 && ftruncate(file, 2 * sizeof *clock_shift) == 0, "cannot make",
               "a clock");
        clock_shift =
            mmap(nullptr, 2 * sizeof *clock_shift, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(), file);
        setenv("LAPSE_TEST_CLOCK", path, 1);
    }
    *clock_shift = seconds;
}

void redis_server_stop_clocks(long long microseconds)
{
    redis_server_shift_clocks(0);
    clock_shift[1] = microseconds;
    usleep(1100); /* Valkey reads the time of day at most once in a millisecond */
}

const char *redis_server_program(void)
{
    const char *program = getenv("LAPSE_TEST_SERVER");
    return program ? program : BIN_DIR "/redis-server";
}

void redis_server_restart(redis_server *server, const char *const *arguments)
{
    char port[8], bus[8], log[sizeof server->folder + sizeof "/log"];
    snprintf(port, sizeof port, "%d", server->port.number);
    snprintf(bus, sizeof bus, "%d", server->bus.number);
    snprintf(log, sizeof log, "%s/log", server->folder);
    const char *all[MAX_ARGUMENTS] = {"env",
                                      clock_shift ? "LD_PRELOAD=" BIN_DIR "/libclock_shift.so"
                                                  : "LD_PRELOAD=",
                                      redis_server_program(),
                                      "--bind",
                                      "127.0.0.1",
                                      "--port",
                                      port,

                                      "--dir",
                                      server->folder,
                                      "--save",
                                      ""};
    size_t count = 0;
    while (all[count])
        count++;
    for (; arguments && *arguments; arguments++) {
        insist(count + 3 < MAX_ARGUMENTS, "too many arguments at", *arguments);
        if (strcmp(*arguments, "--cluster-enabled") == 0) {
            all[count++] = "--cluster-port";
            all[count++] = bus;
        }
        all[count++] = *arguments;
    }
    server->process = process_start(all, &(process_options){.input = "/dev/null", .output = log});

    for (int tries = 0; !answers(server); tries++) {
        siginfo_t ended = {};
        waitid(P_PID, (id_t)server->process.pid, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (ended.si_pid)
            fputs(process_finish(&server->process, nullptr, 0).errors, stderr);
        insist(!ended.si_pid && tries < START_TRIES, "did not start: see", log);
        usleep(START_PAUSE_US);
    }
}

void redis_server_kill(redis_server *server)
{
    if (!server->process.pid)
        return;
    kill(server->process.pid, SIGKILL);
    process_result result = process_finish(&server->process, nullptr, 0);
    process_result_free(&result);
    server->process.pid = 0;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void redis_server_stop(redis_server *server)
{
    redis_server_kill(server);
    close(server->port.holder);
    close(server->bus.holder);
    insist(nftw(server->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0, "cannot remove",
           server->folder);
}

redisContext *redis_server_connect(const redis_server *server)
{
    redisContext *connection = redisConnect("127.0.0.1", server->port.number);
    insist(connection && !connection->err, "cannot connect to", server->url);
    return connection;
}

redisReply *redis_server_call(const redis_server *server, const char *format, ...)
{
    redisContext *connection = redis_server_connect(server);
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = redisvCommand(connection, format, arguments);
    va_end(arguments);
    insist(reply, "no reply to", format);
    redisFree(connection);
    return reply;
}

double redis_server_info(const redis_server *server, const char *field)
{
    char label[64];
    snprintf(label, sizeof label, "\n%s:", field);
    redisReply *reply = redis_server_call(server, "INFO");
    const char *line = strstr(reply->str, label);
    insist(line, "INFO lacks", field);
    double value = strtod(line + strlen(label), nullptr);
    freeReplyObject(reply);
    return value;
}

double redis_server_cpu(const redis_server *server)
{
    return redis_server_info(server, "used_cpu_user") + redis_server_info(server, "used_cpu_sys");
}
