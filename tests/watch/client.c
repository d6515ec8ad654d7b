/* SPDX-License-Identifier: MIT */
#include "client.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

uint16_t await_port(const process *watcher, const char *part)
{
    return (uint16_t)strtoul(strrchr(await_message(watcher, part), ':') + 1, nullptr, 10);
}

int connect_to(uint16_t port, int type)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    struct timeval patience = {PATIENCE_MS / 1000, 0};
    int client = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    assert_true(client >= 0);
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    assert_int_equal(connect(client, (void *)&address, sizeof address), 0);
    return client;
}

void send_all(int socket, const char *text)
{
    assert_true(process_write(&(process){.input = socket}, text, strlen(text)));
}

http_answer read_answer(int socket)
{
    static char *bytes;
    size_t size;
    free(bytes);
    FILE *copy = open_memstream(&bytes, &size);
    char part[65536];
    for (ssize_t got; (got = read(socket, part, sizeof part)) > 0;)
        fwrite(part, 1, (size_t)got, copy);
    fclose(copy);
    close(socket);
    char *gap = strstr(bytes, "\r\n\r\n");
    if (!gap)
        return (http_answer){0, "", ""};
    *gap = '\0';
    return (http_answer){(int)strtol(bytes + strlen("HTTP/1.1"), nullptr, 10), bytes, gap + 4};
}

const char *read_head(int socket)
{
    static char head[1024];
    for (size_t size = 0;;) {
        ssize_t got = recv(socket, head + size, sizeof head - 1 - size, MSG_PEEK);
        assert_true(got > 0);
        head[size + (size_t)got] = '\0';
        char *gap = strstr(head, "\r\n\r\n");
        size_t wanted = gap ? (size_t)(gap + 4 - head) - size : (size_t)got;
        assert_int_equal(read(socket, head + size, wanted), wanted);
        head[size += wanted] = '\0';
        if (gap)
            return head;
    }
}

/* In HTTP/1.0, an answer is not cut into chunks. */
http_answer ask_with(uint16_t port, const char *request, const char *headers)
{
    int client = connect_to(port, SOCK_STREAM);
    assert_true(dprintf(client, "%s HTTP/1.0\r\n%s\r\n", request, headers) > 0);
    return read_answer(client);
}

http_answer ask(uint16_t port, const char *request)
{
    return ask_with(port, request, "");
}

double metric(uint16_t port, const char *series)
{
    char start[128];
    snprintf(start, sizeof start, "\n%s ", series);
    const char *body = ask(port, "GET /metrics").body;
    assert_contains(body, start);
    return strtod(strstr(body, start) + strlen(start), nullptr);
}

void allow_descriptors(unsigned count)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_max < count || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        skip();
}
