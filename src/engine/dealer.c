#include "engine/dealer.h"
#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <pthread.h>

struct hand {
    size_t team, ticket, finished;
    enum { IDLE, DEALT, WORKING, CLAIMED, OVERTAKEN } state;
    bool retired, shares_ticket;
    double started, fraction;
    double seconds; /* per ticket, once it has finished one */
};

struct syrisc_dealer {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct hand *hands;
    size_t hand_count, lead;
    size_t count, next, done, open; /* open: tickets that are not settled, sequels included */
    size_t *urgent, urgent_count;   /* returned tickets and sequels: at most one for each hand */
    bool stopped, mixed;
};

struct syrisc_dealer *syrisc_dealer_create(size_t count, size_t lead, const size_t *teams, size_t workers,
                                           struct syrisc_error *err)
{
    struct syrisc_dealer *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    if (!(self->hands = syrisc_calloc(workers, sizeof *self->hands, err)) ||
        !(self->urgent = syrisc_calloc(2 * workers, sizeof *self->urgent, err))) {
        syrisc_dealer_destroy(self);
        return NULL;
    }
    self->hand_count = workers;
    self->lead = lead;
    self->count = self->open = count;
    self->next = SYRISC_MIN(count, workers);
    for (size_t i = 0; i < workers; i++) {
        self->hands[i] = (struct hand){
            .team = teams[i], .ticket = i, .state = i < count ? DEALT : IDLE, .started = syrisc_now()};
        self->mixed |= teams[i] != teams[0];
    }
    return self;
}

void syrisc_dealer_destroy(struct syrisc_dealer *self)
{
    if (!self)
        return;
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    free(self->urgent);
    free(self->hands);
    free(self);
}

static bool others_are_sooner(const struct syrisc_dealer *self, const struct hand *own)
{
    double rate = 0, slowest = 0;
    for (const struct hand *other = self->hands; other < self->hands + self->hand_count; other++)
        if (other->team != own->team && !other->retired && other->finished && other->seconds < own->seconds) {
            rate += 1 / other->seconds;
            slowest = fmax(slowest, other->seconds);
        }
    return rate > 0 && (double)(self->count - self->next) / rate + slowest < own->seconds;
}

static bool holds(const struct hand *hand)
{
    return hand->state == DEALT || hand->state == WORKING;
}

static struct hand *straggler(struct syrisc_dealer *self, const struct hand *own)
{
    double now = syrisc_now();
    for (struct hand *other = self->hands; own->finished && other < self->hands + self->hand_count; other++) {
        if (other->team == own->team || !holds(other) || other->shares_ticket)
            continue;
        double spent = now - other->started;
        double left = other->finished ? fabs(other->seconds - spent)
                                      : spent * (1 - other->fraction) / fmax(other->fraction, 0.5);
        if (left > 2 * own->seconds)
            return other;
    }
    return NULL;
}

static bool has_next(const struct syrisc_dealer *self)
{
    for (const struct hand *hand = self->hands; hand < self->hands + self->hand_count; hand++)
        if ((holds(hand) || hand->state == CLAIMED) && hand->ticket < self->next &&
            self->next - hand->ticket >= self->lead)
            return false;
    return self->next < self->count;
}

static bool deal(struct syrisc_dealer *self, struct hand *hand)
{
    if (hand->state == DEALT)
        return true;
    struct hand *slow = NULL;
    if (self->urgent_count)
        hand->ticket = self->urgent[--self->urgent_count];
    else if (has_next(self) && !others_are_sooner(self, hand))
        hand->ticket = self->next++;
    else if (!has_next(self) && (slow = straggler(self, hand)))
        hand->ticket = slow->ticket;
    else
        return false;
    hand->shares_ticket = slow != NULL;
    if (slow)
        slow->shares_ticket = true;
    return true;
}

/* Time alone can turn a worker of another device into a straggler. */
static void wait_for_change(struct syrisc_dealer *self)
{
    if (!self->mixed) {
        pthread_cond_wait(&self->changed, &self->lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += 5000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&self->changed, &self->lock, &until);
}

bool syrisc_dealer_take(struct syrisc_dealer *self, size_t worker, size_t *ticket)
{
    struct hand *hand = &self->hands[worker];
    bool dealt = false;
    pthread_mutex_lock(&self->lock);
    while (self->open && !self->stopped && !hand->retired && !(dealt = deal(self, hand)))
        wait_for_change(self);
    if (dealt) {
        hand->state = WORKING;
        hand->started = syrisc_now();
        hand->fraction = 0;
        *ticket = hand->ticket;
    }
    pthread_mutex_unlock(&self->lock);
    return dealt;
}

void syrisc_dealer_restart(struct syrisc_dealer *self, size_t worker)
{
    pthread_mutex_lock(&self->lock);
    self->hands[worker].started = syrisc_now();
    pthread_mutex_unlock(&self->lock);
}

bool syrisc_dealer_advance(struct syrisc_dealer *self, size_t worker, double fraction)
{
    pthread_mutex_lock(&self->lock);
    self->hands[worker].fraction = fraction;
    bool wanted = !self->stopped && self->hands[worker].state == WORKING;
    pthread_mutex_unlock(&self->lock);
    return wanted;
}

static struct hand *twin(struct syrisc_dealer *self, const struct hand *hand)
{
    for (struct hand *other = self->hands; other < self->hands + self->hand_count; other++)
        if (other != hand && holds(other) && other->ticket == hand->ticket)
            return other;
    return NULL;
}

bool syrisc_dealer_claim(struct syrisc_dealer *self, size_t worker)
{
    struct hand *hand = &self->hands[worker];
    pthread_mutex_lock(&self->lock);
    bool first = !self->stopped && hand->state == WORKING;
    struct hand *loser = first ? twin(self, hand) : NULL;
    if (loser)
        loser->state = OVERTAKEN;
    if (first && hand->ticket < self->count) {
        /* The first ticket's time includes compiling, so the second replaces it. */
        double seconds = fmax(syrisc_now() - hand->started, 1e-9);
        hand->seconds = hand->finished++ < 2 ? seconds : 0.7 * hand->seconds + 0.3 * seconds;
    }
    if (first)
        hand->state = CLAIMED;
    pthread_mutex_unlock(&self->lock);
    return first;
}

void syrisc_dealer_settle(struct syrisc_dealer *self, size_t worker, const size_t *sequel)
{
    struct hand *hand = &self->hands[worker];
    pthread_mutex_lock(&self->lock);
    self->done += hand->ticket < self->count;
    hand->state = IDLE;
    if (sequel)
        self->urgent[self->urgent_count++] = *sequel;
    else
        self->open--;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

bool syrisc_dealer_retire(struct syrisc_dealer *self, size_t worker)
{
    bool others = false;
    pthread_mutex_lock(&self->lock);
    for (struct hand *hand = self->hands; hand < self->hands + self->hand_count; hand++) {
        if (hand->team == self->hands[worker].team) {
            if (holds(hand) && !twin(self, hand))
                self->urgent[self->urgent_count++] = hand->ticket;
            if (holds(hand))
                hand->state = OVERTAKEN;
            hand->retired = true;
        }
        others |= !hand->retired;
    }
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return others;
}

void syrisc_dealer_stop(struct syrisc_dealer *self)
{
    pthread_mutex_lock(&self->lock);
    self->stopped = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

double syrisc_dealer_progress(struct syrisc_dealer *self)
{
    pthread_mutex_lock(&self->lock);
    double done = (double)self->done;
    for (const struct hand *hand = self->hands; hand < self->hands + self->hand_count; hand++)
        if ((hand->state == WORKING || hand->state == CLAIMED) && hand->ticket < self->count)
            done += hand->shares_ticket ? hand->fraction / 2 : hand->fraction;
    pthread_mutex_unlock(&self->lock);
    return self->count ? done / (double)self->count : 1;
}
