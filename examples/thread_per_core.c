/* SPDX-License-Identifier: MIT */
/*
 * A driver for each thread, and no lock around any timer.
 *
 * A timer belongs to one thread. Another thread that wants something done to it sends a message,
 * here through a pipe. Three connections start on the first thread, each with a timeout:
 *
 *  - one stays, and times out there;
 *  - one moves to the second thread, and times out there at the same deadline;
 *  - one moves too, and the main thread then cancels its timeout.
 *
 * A message that reaches a thread after the connection has left is passed on. It exits with 0 if
 * each connection ended as it should.
 */
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include <lapse/driver.h>

constexpr uint64_t TIMEOUT_NS = 200'000'000;
constexpr uint64_t HOUR_NS = 3'600'000'000'000;

constexpr int THREADS = 2;

struct worker {
    pthread_t thread;
    lapse_driver *driver;
    int mailbox[2];
};

struct connection {
    const char *name;
    struct worker *_Atomic owner; /* only the owner touches the other members */
    lapse_timer timeout;
    uint64_t deadline_ns;
    bool timed_out;
};

/* It is shorter than PIPE_BUF, so a pipe keeps it whole. */
struct message {
    enum : uint8_t { ADOPT, MOVE, CANCEL, QUIT } kind;
    struct connection *connection;
    struct worker *to; /* of a MOVE */
};

static struct worker workers[THREADS];
static int ended[2]; /* a pipe with a byte for each connection that is done */

static void send_to(struct worker *worker, struct message message)
{
    if (write(worker->mailbox[1], &message, sizeof message) != sizeof message)
        err(1, "cannot send a message");
}

static void finish(struct worker *self, struct connection *connection, const char *how)
{
    printf("%s: %s on thread %d\n", connection->name, how, (int)(self - workers));
    if (write(ended[1], "", 1) != 1)
        err(1, "cannot report");
}

static void on_timeout(lapse_queue *queue, lapse_timer *timer)
{
    struct connection *connection = lapse_container_of(timer, struct connection, timeout);
    lapse_driver *driver = lapse_driver_of(queue);
    connection->timed_out = lapse_driver_now(driver) >= connection->deadline_ns;
    finish(lapse_driver_data(driver), connection, "timed out");
}

static void handle(struct worker *self, struct message message)
{
    struct connection *connection = message.connection;
    struct worker *owner = connection->owner;
    if (message.kind == ADOPT) {
        connection->owner = self;
        /* All drivers share one clock. A deadline that passed on the way is due at once. */
        if (lapse_driver_start_at(self->driver, &connection->timeout, connection->deadline_ns) != 0)
            errx(1, "cannot start a timer");
    } else if (owner != self) {
        send_to(owner ? owner : self, message); /* with no owner it is on its way: try again */
    } else if (!lapse_driver_stop(self->driver, &connection->timeout)) {
        return; /* the timeout came first */
    } else if (message.kind == CANCEL) {
        finish(self, connection, "cancelled");
    } else {
        connection->deadline_ns = lapse_driver_deadline(self->driver, &connection->timeout);
        connection->owner = nullptr;
        send_to(message.to, (struct message){ADOPT, connection, nullptr});
    }
}

static void *work(void *argument)
{
    struct worker *self = argument;
    for (;;) {
        struct message message;
        struct pollfd mail = {.fd = self->mailbox[0], .events = POLLIN};
        if (poll(&mail, 1, lapse_driver_timeout(self->driver)) == 1 &&
            read(mail.fd, &message, sizeof message) == sizeof message) {
            if (message.kind == QUIT)
                return nullptr;
            handle(self, message);
        }
        if (lapse_driver_run(self->driver) != 0)
            errx(1, "cannot set the alarm");
    }
}

int main(void)
{
    for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
        if (!(worker->driver = lapse_driver_new(nullptr)) || pipe(worker->mailbox) != 0)
            err(1, "cannot set up a worker");
        lapse_driver_set_data(worker->driver, worker);
    }
    if (pipe(ended) != 0)
        err(1, "cannot make a pipe");

    uint64_t now_ns = lapse_driver_now(workers[0].driver);
    static struct connection stays = {.name = "stays"}, moves = {.name = "moves"},
                             answers = {.name = "answers"};
    struct connection *all[] = {&stays, &moves, &answers};
    for (size_t i = 0; i < 3; i++) {
        lapse_timer_init(&all[i]->timeout, on_timeout);
        all[i]->deadline_ns = now_ns + (all[i] == &answers ? HOUR_NS : TIMEOUT_NS);
        send_to(&workers[0], (struct message){ADOPT, all[i], nullptr});
    }
    for (struct worker *worker = workers; worker < workers + THREADS; worker++)
        if (pthread_create(&worker->thread, nullptr, work, worker) != 0)
            errx(1, "cannot start a thread");
    send_to(&workers[0], (struct message){MOVE, &moves, &workers[1]});
    send_to(&workers[0], (struct message){MOVE, &answers, &workers[1]});
    send_to(&workers[0], (struct message){CANCEL, &answers, nullptr});

    for (size_t i = 0; i < 3; i++)
        if (read(ended[0], &(char){}, 1) != 1)
            err(1, "cannot wait");
    for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
        send_to(worker, (struct message){QUIT, nullptr, nullptr});
        pthread_join(worker->thread, nullptr);
        lapse_driver_free(worker->driver);
    }
    /* On a very slow machine, `moves` times out before it can move. */
    bool all_well =
        stays.timed_out && moves.timed_out && !answers.timed_out && answers.owner == &workers[1];
    return all_well ? 0 : 1;
}
