/* A unique id: where PE 0 listens, and a secret. */
#include "bootstrap/rendezvous_info.h"

#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/numbers.h"
#include "bootstrap/interface.h"
#include "control/socket.h"

struct contents {
    uint64_t checksum; /* of the rest */
    int32_t listen_fd; /* in the process that made the id */
    uint8_t hashed;    /* whether the secret is proved by HMAC */
    uint8_t fixed_port;
    uint8_t unused[2];
    unsigned char secret[ISM_SECRET_SIZE];
    unsigned char address[32];
    int64_t maker; /* that process's id */
};
_Static_assert(sizeof(struct contents) <= sizeof(struct ism_unique_id), "the contents fit");
_Static_assert(sizeof(struct sockaddr_in6) <= sizeof((struct contents){0}.address), "so does IPv6");

static uint64_t checksum_of(const struct contents *contents)
{
    return ism_digest_bytes(ISM_PROTOCOL_MAGIC, (const char *)contents + sizeof contents->checksum,
                            sizeof *contents - sizeof contents->checksum);
}

static enum ism_status choose_addresses(const struct ism_settings *settings, bool one_host,
                                        struct ism_addresses *addresses)
{
    const char *interface_name = settings->session_interface;
    if (settings->session_address[0] != '\0') {
        const enum ism_status status = ism_address_resolve(settings->session_address, addresses);
        /* In a job that was started by hand, that port is the job's own. */
        for (int i = 0; status == ISM_OK && settings->pe >= 0 && i < addresses->count; i++)
            ism_address_set_port(&addresses->list[i], 0);
        return status;
    }
    if (ism_boot_address_is_valid(interface_name, NULL))
        return ism_address_resolve(interface_name, addresses);
    if (one_host && interface_name[0] == '\0')
        return ism_address_resolve("127.0.0.1:0", addresses);
    struct ism_interface interface;
    const enum ism_status status = ism_interface_choose(interface_name, &interface);
    if (status == ISM_OK)
        *addresses = (struct ism_addresses){.count = 1, .list = {interface.address}};
    return status;
}

/* The address that the other PEs dial. */
static enum ism_status advertise(const struct ism_settings *settings, int listen_fd,
                                 struct sockaddr_storage *address)
{
    *address = ism_address_of(listen_fd);
    if (!ism_address_is_wildcard(address))
        return ISM_OK;
    struct ism_interface interface;
    const enum ism_status status = ism_interface_choose(settings->session_interface, &interface);
    if (status == ISM_OK) {
        ism_address_set_port(&interface.address, ism_address_port(address));
        *address = interface.address;
    }
    return status;
}

enum ism_status ism_unique_id_create_for(const struct ism_settings *settings, bool one_host,
                                         struct ism_unique_id *id)
{
    struct contents contents = {0};
    struct ism_addresses addresses;
    struct sockaddr_storage address;
    int listen_fd = -1;
    enum ism_status status = ism_random_fill(contents.secret, sizeof contents.secret);
    if (status == ISM_OK)
        status = choose_addresses(settings, one_host, &addresses);
    if (status == ISM_OK)
        status = ism_address_listen(&addresses, &listen_fd);
    if (status == ISM_OK)
        status = advertise(settings, listen_fd, &address);
    if (status != ISM_OK) {
        ism_socket_close(listen_fd);
        return status;
    }
    ism_socket_park(listen_fd);
    contents.listen_fd = listen_fd;
    contents.maker = getpid();
    /* Nobody can overhear loopback, so a job on one host is spared the time to load OpenSSL. */
    contents.hashed = !ism_address_is_loopback(&address) && ism_proof_is_available();
    contents.fixed_port = ism_address_port(&addresses.list[0]) != 0;
    memcpy(contents.address, &address, ism_address_size(&address));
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
    info->addresses = (struct ism_addresses){.count = 1};
    memcpy(&info->addresses.list[0], contents.address, sizeof contents.address);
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
