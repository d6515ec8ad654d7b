/* SPDX-License-Identifier: MIT */
/*
 * The model is an array of what each timer should be, searched from end to end. Each timer is
 * allocated when it starts and freed as soon as it is idle, so that AddressSanitizer sees any later
 * touch.
 */
#include "model.h"

#include "invariants.h"
#include "support/random.h"

#include <setjmp.h>
#include <stdlib.h>

struct subject {
    lapse_timer timer;
    struct expected *expected;
};

struct expected {
    struct subject *subject; /* NULL: idle */
    lapse_tick deadline;
    uint64_t order; /* of starting */
    bool postponed; /* it has no place among ties */
    bool visited;
};

struct model {
    lapse_queue *queue;
    struct expected *timers;
    size_t size, count, fired;
    lapse_tick now;
    lapse_tick popular; /* a deadline that many timers share */
    uint64_t starts;
    uint64_t starts_before_pass;
    uint64_t starts_before_postpones; /* a queue takes short cuts until its first */
    bool in_pass;
    bool taking;     /* callbacks run between takes, and not inside an advance */
    jmp_buf *escape; /* from the callback of an advance; or NULL */
    unsigned scale;  /* most delays have up to this many bits */
    const uint8_t *script, *end;
};

static unsigned pick(struct model *model, unsigned choices)
{
    return model->script < model->end ? *model->script++ % choices : 0;
}

static uint64_t pick_bits(struct model *model, unsigned bits)
{
    uint64_t seed = pick(model, 256);
    seed = seed * 256 + pick(model, 256);
    return bits ? random_next(&seed) >> (64 - bits) : 0;
}

static struct expected *pick_timer(struct model *model)
{
    return &model->timers[pick_bits(model, 32) % model->size];
}

static lapse_tick from_now(const struct model *model, lapse_tick delay)
{
    return delay > LAPSE_NEVER - model->now ? LAPSE_NEVER : model->now + delay;
}

static lapse_tick pick_delay(struct model *model)
{
    switch (pick(model, 16)) {
    case 0:
        return pick(model, 3);
    case 1:
        return pick_bits(model, pick(model, 65));
    case 2: /* around the edge of a slot or a level */
        return ((lapse_tick)1 << pick(model, 64)) + pick(model, 3) - 1;
    case 3:
        return LAPSE_NEVER - pick(model, 2) * model->now - pick(model, 3);
    case 4:
    case 5:
    case 6:
    case 7:
        if (model->popular <= model->now)
            model->popular = from_now(model, pick_bits(model, model->scale));
        return model->popular - model->now + pick(model, 2);
    default:
        return pick_bits(model, model->scale);
    }
}

static bool is_due(const struct model *model, const struct expected *timer)
{
    return timer->subject && timer->deadline <= model->now && timer->deadline != LAPSE_NEVER;
}

static bool fires_in_this_pass(const struct model *model, const struct expected *timer)
{
    return is_due(model, timer) && timer->order < model->starts_before_pass;
}

static void forget(struct model *model, struct expected *timer)
{
    REQUIRE(timer->subject && !lapse_pending(&timer->subject->timer));
    REQUIRE(lapse_deadline(&timer->subject->timer) == timer->deadline);
    free(timer->subject);
    timer->subject = nullptr;
    model->count--;
}

static lapse_callback on_fire;

#define EITHER(inlined, call, ...) ((inlined) ? call(__VA_ARGS__) : (call)(__VA_ARGS__))

static void start(struct model *model, struct expected *timer)
{
    if (!timer->subject) {
        timer->subject = malloc(sizeof *timer->subject);
        REQUIRE(timer->subject);
        *timer->subject = (struct subject){.expected = timer};
        lapse_timer_init(&timer->subject->timer, on_fire);
        model->count++;
    }
    lapse_timer *real = &timer->subject->timer;
    lapse_tick delay = pick_delay(model);
    unsigned how =
        model->starts < model->starts_before_postpones ? 2 + pick(model, 6) : pick(model, 8);
    timer->deadline = from_now(model, delay);
    timer->order = model->starts++;
    timer->postponed = how < 2 && delay > 0;
    bool inlined = model->starts % 3; /* or else by the library's own function */
    lapse_queue *queue = model->queue;
    if (how == 1 || how == 2) {
        lapse_tick at = model->now + delay; /* in the past if it wraps */
        timer->deadline = at < model->now ? model->now : at;
        timer->postponed &= at > model->now;
        if (how == 1)
            REQUIRE(EITHER(inlined, lapse_postpone_at, queue, real, at) == 0);
        else
            REQUIRE(EITHER(inlined, lapse_start_at, queue, real, at) == 0);
    } else if (how == 0) {
        REQUIRE(EITHER(inlined, lapse_postpone, queue, real, delay) == 0);
    } else {
        REQUIRE(EITHER(inlined, lapse_start, queue, real, delay) == 0);
    }
    REQUIRE(lapse_pending(real) && lapse_deadline(real) == timer->deadline);
}

static void stop(struct model *model, struct expected *timer)
{
    if (!timer->subject)
        return;
    REQUIRE(EITHER(model->starts % 2, lapse_stop, model->queue, &timer->subject->timer));
    REQUIRE(!lapse_stop(model->queue, &timer->subject->timer));
    forget(model, timer);
}

static void move(struct model *model, struct expected *timer)
{
    struct subject *from = timer->subject, *to = from ? malloc(sizeof *to) : nullptr;
    if (!to)
        return;
    to->expected = timer;
    lapse_move(model->queue, &to->timer, &from->timer);
    REQUIRE(!lapse_pending(&from->timer) && lapse_deadline(&from->timer) == timer->deadline);
    REQUIRE(lapse_pending(&to->timer) && lapse_deadline(&to->timer) == timer->deadline);
    timer->subject = to;
    free(from);
}

static bool on_visit(lapse_timer *timer, void *left)
{
    struct subject *subject = lapse_container_of(timer, struct subject, timer);
    REQUIRE(subject->expected->subject == subject && !subject->expected->visited);
    subject->expected->visited = true;
    return --*(size_t *)left > 0;
}

static void visit(struct model *model)
{
    for (size_t i = 0; i < model->size; i++)
        model->timers[i].visited = false;
    size_t most = 1 + (size_t)pick_bits(model, 32) % (2 * model->count + 1), left = most;
    REQUIRE(lapse_visit(model->queue, on_visit, &left) == (most > model->count));
    REQUIRE(most - left == (most > model->count ? model->count : most));
}

static lapse_tick check_next(struct model *model)
{
    lapse_tick next = lapse_next(model->queue), earliest = LAPSE_NEVER;
    for (size_t i = 0; i < model->size; i++) {
        if (model->timers[i].subject && model->timers[i].deadline < earliest)
            earliest = model->timers[i].deadline;
    }
    if (earliest == LAPSE_NEVER)
        REQUIRE(next == LAPSE_NEVER);
    else if (earliest <= model->now)
        REQUIRE(next == model->now);
    else
        REQUIRE(next > model->now && next <= earliest);
    return next;
}

static void on_release(lapse_queue *queue, lapse_timer *timer)
{
    forget(lapse_queue_data(queue), lapse_container_of(timer, struct subject, timer)->expected);
}

static void clear(struct model *model)
{
    size_t count = model->count;
    REQUIRE(lapse_clear(model->queue, on_release) == count && model->count == 0);
}

/* One operation of those that are legal both in a callback and outside. */
static void operate(struct model *model)
{
    unsigned choice = pick(model, 32);
    if (choice < 20) {
        start(model, pick_timer(model));
    } else if (choice < 25) {
        stop(model, pick_timer(model));
    } else if (choice == 25) {
        move(model, pick_timer(model));
    } else if (choice < 29) {
        check_next(model);
    } else if (choice == 29 && pick(model, 8) == 1) {
        check_invariants(model->queue);
    } else if (choice == 29 && pick(model, 8) == 1) {
        visit(model);
    } else if (choice == 30 && pick_bits(model, 8) == 0) {
        clear(model);
    } else {
        /* Only now and then, because counting carries out the starts that a wheel has staged. */
        REQUIRE(lapse_count(model->queue) == model->count);
    }
    REQUIRE(lapse_now(model->queue) == model->now);
}

static void on_fire(lapse_queue *queue, lapse_timer *real)
{
    struct subject *subject = lapse_container_of(real, struct subject, timer);
    struct model *model = lapse_queue_data(queue);
    struct expected *timer = subject->expected;
    REQUIRE(queue == model->queue && fires_in_this_pass(model, timer));
    for (const struct expected *other = model->timers; other < model->timers + model->size;
         other++) {
        if (!other->subject || other->deadline > timer->deadline)
            continue;
        REQUIRE(other->deadline == timer->deadline);
        REQUIRE(other->order >= timer->order || other->postponed || timer->postponed);
    }
    forget(model, timer);
    model->fired++;

    unsigned choice = pick(model, 8);
    if (choice == 1 && model->escape && pick(model, 8) == 1)
        longjmp(*model->escape, 1);
    else if (choice == 1 && !model->taking)
        REQUIRE(lapse_advance(queue, LAPSE_NEVER) == 0 && !lapse_take(queue, LAPSE_NEVER));
    else if (choice == 2 || choice == 3)
        operate(model);
    else if (choice > 3)
        start(model, timer);
}

static lapse_tick pick_time(struct model *model)
{
    unsigned choice = pick(model, 16);
    if (choice < 4)
        return model->now - (model->now > 0 ? pick(model, 2) : 0);
    if (choice < 7) {
        lapse_tick next = check_next(model);
        return (next - model->now) >> 1 >> (model->scale - 1) ? model->now : next;
    }
    if (choice == 7 && pick(model, 64) == 1)
        return from_now(model, pick_delay(model));
    return from_now(model, pick_bits(model, pick(model, model->scale)));
}

typedef enum : uint8_t { WHOLE, WITH_BUDGET, BY_TAKING, MAY_ESCAPE, MANNERS } manner;

/* Returns whether it caught up. */
static bool take(struct model *model, lapse_tick now, size_t most)
{
    lapse_timer *timer = nullptr;
    model->taking = true;
    for (; most > 0 && (timer = lapse_take(model->queue, now)); most--)
        lapse_fire(model->queue, timer);
    model->taking = false;
    return !timer;
}

/* The same. */
static bool advance_or_escape(struct model *model, lapse_tick now)
{
    jmp_buf escape;
    model->escape = &escape;
    if (setjmp(escape) == 0) {
        lapse_advance(model->queue, now);
        model->escape = nullptr;
        return true;
    }
    model->escape = nullptr;
    lapse_recover(model->queue);
    return false;
}

static void advance(struct model *model, lapse_tick now, manner how)
{
    if (now > model->now || !model->in_pass)
        model->starts_before_pass = model->starts;
    model->now = now > model->now ? now : model->now;
    model->in_pass = true;

    size_t before = model->fired;
    if (how == BY_TAKING) {
        model->in_pass = !take(model, now, 1 + (size_t)pick_bits(model, pick(model, 12)));
    } else if (how == MAY_ESCAPE) {
        model->in_pass = !advance_or_escape(model, now);
    } else if (how == WITH_BUDGET) {
        size_t budget = (size_t)pick_bits(model, pick(model, 9));
        model->in_pass = !lapse_advance_some(model->queue, now, budget);
        REQUIRE(model->fired - before <= (budget ? budget : 1));
    } else {
        size_t fired = lapse_advance(model->queue, now);
        REQUIRE(fired == model->fired - before);
        model->in_pass = false;
    }
    for (size_t i = 0; i < model->size && !model->in_pass; i++)
        REQUIRE(!fires_in_this_pass(model, &model->timers[i]));
}

size_t model_run(lapse_kind kind, size_t timers, const uint8_t *script, size_t length)
{
    struct model model = {.size = timers, .script = script, .end = script + length};
    model.scale = pick(&model, 2) ? 1 + pick(&model, 64) : 10 + pick(&model, 12);
    model.starts_before_postpones = pick_bits(&model, pick(&model, 20));
    const lapse_tick landmarks[] = {0, (lapse_tick)1 << 32, LAPSE_NEVER, pick_bits(&model, 64)};
    lapse_tick landmark = landmarks[pick(&model, 4)];
    lapse_tick lead = pick_bits(&model, model.scale < 60 ? model.scale + 4 : 64);
    model.now = landmark > lead ? landmark - lead : 0;
    model.queue = lapse_queue_new(kind, model.now);
    model.timers = calloc(timers, sizeof *model.timers);
    REQUIRE(model.queue && model.timers && !lapse_queue_data(model.queue));
    lapse_queue_set_data(model.queue, &model);

    while (model.script < model.end) {
        unsigned choice = pick(&model, 256);
        if (choice == 0) {
            for (size_t i = 0; i < timers && model.script < model.end; i++)
                start(&model, &model.timers[i]);
        } else if (choice < 64) {
            advance(&model, pick_time(&model),
                    choice < 20 ? WITH_BUDGET : (manner)(choice % MANNERS));
        } else {
            operate(&model);
        }
    }
    check_invariants(model.queue);
    advance(&model, LAPSE_NEVER, WHOLE);
    check_next(&model);
    clear(&model);
    lapse_queue_free(model.queue);
    free(model.timers);
    return model.fired;
}
