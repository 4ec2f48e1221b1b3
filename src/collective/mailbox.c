/* Each message is an envelope and then its bytes, on the stream between the two PEs. A stream is
 * read only while a receive could match it. A message that stands in the way of one is kept in
 * private memory until its own receive comes. */
#include "collective/mailbox.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/numbers.h"
#include "collective/byte_stream.h"

static const char closed_key[] = "mailbox closed";
static const uint64_t inquiry_interval = 500 * ISM_MILLISECOND;

struct envelope {
    int64_t tag;
    size_t size;
};

struct early_message {
    TAILQ_ENTRY(early_message) link;
    int pe;
    struct envelope envelope;
    char data[];
};

TAILQ_HEAD(letter_list, ism_letter);

struct correspondent {
    struct ism_byte_streams streams;
    struct letter_list sends;
    size_t sent;   /* of the first send, with its envelope */
    size_t wanted; /* the receives that name this PE */

    /* The message that is coming in, and one of two places for it. */
    size_t received;
    struct envelope envelope;
    struct ism_letter *receive;
    struct early_message *early;
};

struct ism_mailbox {
    struct ism_job *job;
    int n_pes;
    atomic_size_t n_open;
    atomic_uint n_waiters;
    _Atomic(enum ism_status) failure;

    pthread_mutex_t lock;        /* guards the rest */
    struct letter_list receives; /* that no message has matched yet */
    size_t wanted_from_any;
    TAILQ_HEAD(, early_message) early;
    struct correspondent peers[];
};

/* What a closed mailbox has written to a PE. */
struct farewell {
    int64_t pe;
    uint64_t written;
};

struct ism_mailbox *ism_mailbox_create(struct ism_job *job, struct ism_range rings)
{
    struct ism_mailbox *mailbox =
        calloc(1, sizeof *mailbox + (size_t)job->n_pes * sizeof *mailbox->peers);
    if (mailbox == NULL)
        return NULL;
    mailbox->job = job;
    mailbox->n_pes = job->n_pes;
    pthread_mutex_init(&mailbox->lock, NULL);
    TAILQ_INIT(&mailbox->receives);
    TAILQ_INIT(&mailbox->early);
    for (int pe = 0; pe < job->n_pes; pe++) {
        mailbox->peers[pe].streams = (struct ism_byte_streams){
            .job = job, .call = {.name = "a send or receive", .pe = pe}, .rings = rings};
        TAILQ_INIT(&mailbox->peers[pe].sends);
    }
    return mailbox;
}

void ism_mailbox_close(struct ism_mailbox *mailbox)
{
    const struct ism_job *job = mailbox->job;
    struct farewell *farewells = calloc((size_t)job->n_pes, sizeof *farewells);
    size_t count = 0;
    pthread_mutex_lock(&mailbox->lock);
    mailbox->failure = ISM_ERR_INVALID;
    for (int pe = 0; pe < job->n_pes; pe++) {
        struct ism_byte_streams *streams = &mailbox->peers[pe].streams;
        ism_byte_streams_close(streams);
        if (farewells != NULL && streams->written != 0)
            farewells[count++] = (struct farewell){pe, streams->written};
    }
    pthread_mutex_unlock(&mailbox->lock);
    if (farewells != NULL)
        (void)ism_control_publish(job->control, closed_key, farewells, count * sizeof *farewells);
    free(farewells);
}

void ism_mailbox_free(struct ism_mailbox *mailbox)
{
    if (mailbox == NULL)
        return;
    for (struct early_message *early = TAILQ_FIRST(&mailbox->early), *next; early != NULL;
         early = next) {
        next = TAILQ_NEXT(early, link);
        free(early);
    }
    for (int pe = 0; pe < mailbox->n_pes; pe++)
        free(mailbox->peers[pe].early);
    pthread_mutex_destroy(&mailbox->lock);
    free(mailbox);
}

static void complete(struct ism_mailbox *mailbox, struct ism_letter *letter, size_t moved)
{
    letter->moved = moved;
    mailbox->n_open--;
    letter->done = true;
}

/* A short message travels with its envelope. */
static enum ism_status write_some(struct correspondent *peer, const struct ism_letter *letter)
{
    if (peer->sent >= sizeof(struct envelope)) {
        const size_t done = peer->sent - sizeof(struct envelope);
        return ism_bytes_write(&peer->streams, letter->data + done, letter->size - done,
                               &peer->sent);
    }
    char start[4096];
    const size_t size = letter->size <= sizeof start - sizeof(struct envelope) ? letter->size : 0;
    memcpy(start, &(struct envelope){letter->tag, letter->size}, sizeof(struct envelope));
    if (size != 0)
        memcpy(start + sizeof(struct envelope), letter->data, size);
    return ism_bytes_write(&peer->streams, start + peer->sent,
                           sizeof(struct envelope) + size - peer->sent, &peer->sent);
}

static enum ism_status send_some(struct ism_mailbox *mailbox, struct correspondent *peer)
{
    struct ism_letter *letter = TAILQ_FIRST(&peer->sends);
    const enum ism_status status = write_some(peer, letter);
    if (status == ISM_OK && peer->sent == sizeof(struct envelope) + letter->size) {
        TAILQ_REMOVE(&peer->sends, letter, link);
        peer->sent = 0;
        complete(mailbox, letter, letter->size);
    }
    return status;
}

static bool matches(const struct ism_letter *letter, int pe, struct envelope envelope)
{
    return (letter->pe == pe || letter->pe == ISM_ANY_PE) && letter->tag == envelope.tag;
}

static bool fits(const struct ism_letter *letter, size_t size)
{
    return size == letter->size || (size < letter->size && letter->may_be_shorter);
}

static size_t *wanted_by(struct ism_mailbox *mailbox, const struct ism_letter *letter)
{
    return letter->pe == ISM_ANY_PE ? &mailbox->wanted_from_any
                                    : &mailbox->peers[letter->pe].wanted;
}

static struct ism_letter *find_receive(const struct ism_mailbox *mailbox, int pe,
                                       struct envelope envelope)
{
    struct ism_letter *letter = TAILQ_FIRST(&mailbox->receives);
    while (letter != NULL && !matches(letter, pe, envelope))
        letter = TAILQ_NEXT(letter, link);
    return letter;
}

static void take_receive(struct ism_mailbox *mailbox, struct ism_letter *letter, int pe)
{
    TAILQ_REMOVE(&mailbox->receives, letter, link);
    --*wanted_by(mailbox, letter);
    letter->sender = pe;
}

static void deliver(struct ism_mailbox *mailbox, struct ism_letter *letter,
                    struct early_message *early)
{
    const size_t size = early->envelope.size;
    take_receive(mailbox, letter, early->pe);
    if (size != 0 && fits(letter, size))
        memcpy(letter->data, early->data, size);
    free(early);
    complete(mailbox, letter, size);
}

static enum ism_status begin_message(struct ism_mailbox *mailbox, struct correspondent *peer)
{
    const int pe = peer->streams.call.pe;
    struct ism_letter *letter = find_receive(mailbox, pe, peer->envelope);
    if (letter != NULL && fits(letter, peer->envelope.size)) {
        take_receive(mailbox, letter, pe);
        peer->receive = letter;
        return ISM_OK;
    }
    peer->early = malloc(sizeof *peer->early + peer->envelope.size);
    if (peer->early == NULL)
        return ism_memory_error("a message that came before its receive");
    *peer->early = (struct early_message){.pe = pe, .envelope = peer->envelope};
    return ISM_OK;
}

static void end_message(struct ism_mailbox *mailbox, struct correspondent *peer)
{
    struct ism_letter *letter = peer->receive;
    if (letter != NULL)
        complete(mailbox, letter, peer->envelope.size);
    else if ((letter = find_receive(mailbox, peer->early->pe, peer->envelope)) != NULL)
        deliver(mailbox, letter, peer->early);
    else
        TAILQ_INSERT_TAIL(&mailbox->early, peer->early, link);
    peer->receive = NULL;
    peer->early = NULL;
    peer->received = 0;
}

static enum ism_status receive_some(struct ism_mailbox *mailbox, struct correspondent *peer)
{
    const size_t head = sizeof peer->envelope;
    enum ism_status status = ISM_OK;
    if (peer->received < head) {
        status = ism_bytes_read(&peer->streams, (char *)&peer->envelope + peer->received,
                                head - peer->received, &peer->received);
        if (status != ISM_OK || peer->received < head ||
            (status = begin_message(mailbox, peer)) != ISM_OK)
            return status;
    }
    const size_t done = peer->received - head;
    if (done < peer->envelope.size)
        status =
            ism_bytes_read(&peer->streams,
                           (peer->receive != NULL ? peer->receive->data : peer->early->data) + done,
                           peer->envelope.size - done, &peer->received);
    if (status == ISM_OK && peer->received == head + peer->envelope.size)
        end_message(mailbox, peer);
    return status;
}

/* Under the lock. One step in each direction, so that all transfers advance together. */
static bool serve(struct ism_mailbox *mailbox, struct correspondent *peer)
{
    const uint64_t before = peer->streams.written + peer->streams.read;
    enum ism_status status = mailbox->failure;
    if (status == ISM_OK && !TAILQ_EMPTY(&peer->sends))
        status = send_some(mailbox, peer);
    if (status == ISM_OK &&
        (peer->receive != NULL || peer->wanted != 0 || mailbox->wanted_from_any != 0))
        status = receive_some(mailbox, peer);
    if (status != ISM_OK)
        mailbox->failure = status;
    return peer->streams.written + peer->streams.read != before;
}

bool ism_mailbox_advance(struct ism_mailbox *mailbox)
{
    if (pthread_mutex_trylock(&mailbox->lock) != 0)
        return false;
    bool moved = false;
    for (int pe = 0; pe < mailbox->n_pes; pe++)
        moved |= serve(mailbox, &mailbox->peers[pe]);
    pthread_mutex_unlock(&mailbox->lock);
    if (moved && mailbox->n_waiters != 0)
        ism_bell_ring(mailbox->job->waits.bell);
    return moved;
}

static enum ism_status refuse_after_failure(const struct ism_letter *letter, enum ism_status status)
{
    return ism_error(status,
                     "%s: an earlier send or receive has failed part-way, so no more can follow; "
                     "mend that failure",
                     letter->call);
}

static void post_receive(struct ism_mailbox *mailbox, struct ism_letter *letter)
{
    TAILQ_INSERT_TAIL(&mailbox->receives, letter, link);
    ++*wanted_by(mailbox, letter);
    struct early_message *early = TAILQ_FIRST(&mailbox->early);
    while (early != NULL && !matches(letter, early->pe, early->envelope))
        early = TAILQ_NEXT(early, link);
    if (early != NULL) {
        TAILQ_REMOVE(&mailbox->early, early, link);
        deliver(mailbox, letter, early);
    }
}

enum ism_status ism_mailbox_post(struct ism_mailbox *mailbox, struct ism_letter *letter)
{
    const size_t limit = ism_byte_streams_limit(mailbox->peers[0].streams.rings);
    if ((size_t)mailbox->job->n_local > limit)
        return ism_error(ISM_ERR_LIMIT, "%s: this host has %d PEs, and the limit is %zu",
                         letter->call, mailbox->job->n_local, limit);
    pthread_mutex_lock(&mailbox->lock);
    if (mailbox->failure != ISM_OK) { /* the lists may hold letters that have been freed */
        pthread_mutex_unlock(&mailbox->lock);
        return refuse_after_failure(letter, mailbox->failure);
    }
    const int pe = letter->pe;
    letter->done = false;
    mailbox->n_open++;
    if (letter->sends)
        TAILQ_INSERT_TAIL(&mailbox->peers[pe].sends, letter, link);
    else
        post_receive(mailbox, letter);
    if (pe != ISM_ANY_PE)
        serve(mailbox, &mailbox->peers[pe]);
    pthread_mutex_unlock(&mailbox->lock);
    return ISM_OK;
}

bool ism_mailbox_is_unattended(const struct ism_mailbox *mailbox)
{
    return mailbox->n_open != 0 && mailbox->n_waiters == 0 && mailbox->failure == ISM_OK;
}

/* Whether that PE has closed its mailbox, and left nothing on its way that could end the wait. */
static bool is_in_vain(struct ism_mailbox *mailbox, const struct ism_letter *letter)
{
    const int pe = letter->pe;
    struct ism_control *control = mailbox->job->control;
    void *value;
    size_t size;
    if (pe == ISM_ANY_PE || ism_control_has_failed(control) ||
        ism_control_lookup(control, pe, closed_key, 1, &value, &size) != ISM_OK)
        return false;
    const struct farewell *farewells = value;
    uint64_t written = 0;
    for (size_t i = 0; i < size / sizeof *farewells; i++)
        written += farewells[i].pe == mailbox->job->pe ? farewells[i].written : 0;
    free(value);
    pthread_mutex_lock(&mailbox->lock);
    const bool in_vain =
        !letter->done && (letter->sends || mailbox->peers[pe].streams.read == written);
    pthread_mutex_unlock(&mailbox->lock);
    return in_vain;
}

/* Until anything moves. */
static enum ism_status await_progress(struct ism_mailbox *mailbox, const struct ism_letter *letter)
{
    const int pe = letter->pe;
    struct ism_wait wait = ism_wait_begin(&mailbox->job->waits, letter->call, pe);
    uint64_t inquire_at = 0;
    bool in_vain = false;
    while (!in_vain && !letter->done && mailbox->failure == ISM_OK &&
           !ism_mailbox_advance(mailbox) && ism_wait_pause(&wait)) {
        if (wait.stage != ISM_WAIT_SLEEPING || ism_now() < inquire_at)
            continue;
        in_vain = inquire_at != 0 && is_in_vain(mailbox, letter);
        inquire_at = ism_now() + inquiry_interval;
    }
    const enum ism_status status = ism_wait_end(&wait);
    if (!in_vain)
        return status;
    return ism_error(ISM_ERR_PEER,
                     "%s: PE %d has left without the matching %s; give each send a "
                     "receive",
                     letter->call, pe, letter->sends ? "receive" : "send");
}

enum ism_status ism_mailbox_await(struct ism_mailbox *mailbox, struct ism_letter *letter)
{
    enum ism_status status = ISM_OK;
    mailbox->n_waiters++;
    while (status == ISM_OK && !letter->done) {
        status = mailbox->failure != ISM_OK ? refuse_after_failure(letter, mailbox->failure)
                                            : await_progress(mailbox, letter);
    }
    mailbox->n_waiters--;
    if (status != ISM_OK) {
        pthread_mutex_lock(&mailbox->lock); /* from here on no thread touches a letter */
        mailbox->failure = status;
        pthread_mutex_unlock(&mailbox->lock);
        return status;
    }
    if (letter->sends || fits(letter, letter->moved))
        return ISM_OK;
    return ism_error(ISM_ERR_MISMATCH,
                     "%s: PE %d sent %zu bytes, but the receive is for %zu; pass the same count at "
                     "both ends",
                     letter->call, letter->sender, letter->moved, letter->size);
}
