/* A unique id: the addresses at which PE 0 listens, and a secret. */
#include "bootstrap/rendezvous_info.h"

#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/numbers.h"
#include "bootstrap/interface.h"
#include "control/socket.h"

struct contents {
    uint64_t checksum; /* of the rest */
    int32_t maker;     /* the process that made the id */
    int32_t listen_fd; /* in that process */
    uint8_t hashed;    /* whether the secret is proved by HMAC */
    uint8_t fixed_port;
    uint8_t only_these; /* the socket is bound to every address, but is meant for these */
    uint8_t unused;
    unsigned char secret[ISM_SECRET_SIZE];
    struct ism_packed_addresses addresses;
};
_Static_assert(sizeof(struct contents) <= sizeof(struct ism_unique_id), "the contents fit");

static uint64_t checksum_of(const struct contents *contents)
{
    return ism_digest_bytes(ISM_PROTOCOL_MAGIC, (const char *)contents + sizeof contents->checksum,
                            sizeof *contents - sizeof contents->checksum);
}

/* The address that the settings give, or NULL. */
static const char *given_address(const struct ism_settings *settings, bool one_host)
{
    if (settings->session_address[0] != '\0')
        return settings->session_address;
    if (ism_boot_address_is_valid(settings->session_interface, NULL))
        return settings->session_interface;
    return one_host && settings->session_interface[0] == '\0' ? "127.0.0.1:0" : NULL;
}

/* `addresses` become those that the other PEs dial, without their port. */
static enum ism_status listen_at_given(const struct ism_settings *settings, const char *given,
                                       struct contents *contents, struct ism_addresses *addresses)
{
    enum ism_status status = ism_address_resolve(given, addresses);
    if (status != ISM_OK)
        return status;
    /* In a job that was started by hand, that port is the job's own. */
    if (given == settings->session_address && settings->pe >= 0)
        ism_addresses_set_port(addresses, 0);
    const uint16_t port = ism_address_port(&addresses->list[0]);
    contents->fixed_port = port != 0;
    if (ism_address_is_own_name(given, addresses))
        *addresses = (struct ism_addresses){1, {ism_address_everywhere(port)}};
    if ((status = ism_address_listen(addresses, &contents->listen_fd)) != ISM_OK)
        return status;
    *addresses = (struct ism_addresses){1, {ism_address_of(contents->listen_fd)}};
    return ism_address_is_wildcard(&addresses->list[0])
               ? ism_hub_addresses_choose(settings->session_interface, addresses)
               : ISM_OK;
}

static enum ism_status listen_at_interfaces(const struct ism_settings *settings,
                                            struct contents *contents,
                                            struct ism_addresses *addresses)
{
    const enum ism_status status = ism_hub_addresses_choose(settings->session_interface, addresses);
    if (status != ISM_OK)
        return status;
    if (addresses->count == 1)
        return ism_address_listen(addresses, &contents->listen_fd);
    contents->only_these = true;
    return ism_address_listen(&(struct ism_addresses){1, {ism_address_everywhere(0)}},
                              &contents->listen_fd);
}

enum ism_status ism_unique_id_create_for(const struct ism_settings *settings, bool one_host,
                                         struct ism_unique_id *id)
{
    struct contents contents = {.maker = getpid(), .listen_fd = -1};
    struct ism_addresses addresses;
    const char *given = given_address(settings, one_host);
    enum ism_status status = ism_random_fill(contents.secret, sizeof contents.secret);
    if (status == ISM_OK)
        status = given != NULL ? listen_at_given(settings, given, &contents, &addresses)
                               : listen_at_interfaces(settings, &contents, &addresses);
    if (status != ISM_OK) {
        ism_socket_close(contents.listen_fd);
        return status;
    }
    ism_socket_park(contents.listen_fd);
    const struct sockaddr_storage bound = ism_address_of(contents.listen_fd);
    ism_addresses_set_port(&addresses, ism_address_port(&bound));
    contents.addresses = ism_addresses_pack(&addresses);
    /* Nobody can overhear loopback, so a job on one host is spared the time to load OpenSSL. */
    contents.hashed = !ism_address_is_loopback(&addresses.list[0]) && ism_proof_is_available();
    contents.checksum = checksum_of(&contents);
    *id = (struct ism_unique_id){{0}};
    memcpy(id->bytes, &contents, sizeof contents);
    return ISM_OK;
}

enum ism_status ism_unique_id_create(const struct ism_settings *settings, struct ism_unique_id *id)
{
    return ism_unique_id_create_for(settings, false, id);
}

static bool unpack(const struct ism_unique_id *id, struct contents *contents)
{
    if (id == NULL)
        return false;
    memcpy(contents, id->bytes, sizeof *contents);
    return contents->checksum == checksum_of(contents);
}

bool ism_unique_id_is_valid(const struct ism_unique_id *id)
{
    struct contents contents;
    return unpack(id, &contents);
}

enum ism_status ism_unique_id_open(const struct ism_unique_id *id, int pe, bool any_may_host,
                                   struct ism_rendezvous_info *info)
{
    struct contents contents;
    if (!unpack(id, &contents))
        return ism_error(ISM_ERR_INVALID,
                         "the unique id is not valid; create it on PE 0, and pass all its bytes to "
                         "the other PEs");
    ism_addresses_unpack(&contents.addresses, &info->addresses);
    info->only_these = contents.only_these != 0;
    info->frees_port = contents.fixed_port != 0;
    info->secret = (struct ism_secret){.kind = contents.hashed ? ISM_PROOF_HMAC : ISM_PROOF_PLAIN,
                                       .unique = true,
                                       .size = ISM_SECRET_SIZE};
    memcpy(info->secret.bytes, contents.secret, ISM_SECRET_SIZE);

    /* When the id serves a second time, its listener is gone and the number means something else.
     */
    const struct sockaddr_storage bound = ism_address_of(contents.listen_fd);
    if ((pe == 0 || (any_may_host && contents.maker == getpid())) &&
        ism_address_port(&bound) == ism_address_port(&info->addresses.list[0]) &&
        ism_socket_claim(contents.listen_fd))
        info->listen_fd = contents.listen_fd;
    return ISM_OK;
}
