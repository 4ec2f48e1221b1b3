#include "base/interfaces.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/settings.h"

static const unsigned char *bytes_of(const struct sockaddr *address, int family)
{
    return (const unsigned char *)address + (family == AF_INET
                                                 ? offsetof(struct sockaddr_in, sin_addr)
                                                 : offsetof(struct sockaddr_in6, sin6_addr));
}

static unsigned bits_of(int family)
{
    return family == AF_INET ? 32 : 128;
}

static unsigned mask_length(const struct sockaddr *mask, int family)
{
    if (mask == NULL)
        return bits_of(family);
    unsigned length = 0;
    for (unsigned i = 0; i < bits_of(family) / CHAR_BIT; i++)
        length += (unsigned)__builtin_popcount(bytes_of(mask, family)[i]);
    return length;
}

bool ism_same_subnet(const struct sockaddr_storage *a, const struct sockaddr_storage *b,
                     unsigned bits)
{
    const int family = a->ss_family;
    if (family != b->ss_family || family == AF_UNSPEC || bits > bits_of(family))
        return false;
    const unsigned char *left = bytes_of((const struct sockaddr *)a, family);
    const unsigned char *right = bytes_of((const struct sockaddr *)b, family);
    const unsigned whole = bits / CHAR_BIT;
    const unsigned rest = bits % CHAR_BIT;
    return memcmp(left, right, whole) == 0 &&
           (rest == 0 || (left[whole] ^ right[whole]) >> (CHAR_BIT - rest) == 0);
}

static bool is_link_local(const struct sockaddr *address)
{
    return address->sa_family == AF_INET6 &&
           IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

struct ism_interface *ism_interfaces_list(void)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return NULL;
    size_t count = 0;
    for (const struct ifaddrs *each = all; each != NULL; each = each->ifa_next)
        count++;
    struct ism_interface *list = calloc(count + 1, sizeof *list);
    struct ism_interface *next = list;
    for (const struct ifaddrs *each = all; each != NULL && list != NULL; each = each->ifa_next) {
        const struct sockaddr *address = each->ifa_addr;
        if (address != NULL && is_link_local(address))
            continue;
        snprintf(next->name, sizeof next->name, "%s", each->ifa_name);
        snprintf(next->device, sizeof next->device, "%.*s", (int)strcspn(each->ifa_name, ":"),
                 each->ifa_name);
        next->flags = each->ifa_flags;
        if (address != NULL && (address->sa_family == AF_INET || address->sa_family == AF_INET6)) {
            next->address.ss_family = address->sa_family;
            memcpy(&next->address, address, ism_address_size(&next->address));
            next->prefix_bits = mask_length(each->ifa_netmask, address->sa_family);
        }
        next++;
    }
    freeifaddrs(all);
    return list;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t end = strlen(text); end > 0 && isblank((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

static int take_family(char *name)
{
    char *colon = strrchr(name, ':');
    if (colon == NULL || (strcasecmp(colon, ":inet4") != 0 && strcasecmp(colon, ":inet6") != 0))
        return AF_UNSPEC;
    *colon = '\0';
    return colon[sizeof "inet"] == '4' ? AF_INET : AF_INET6;
}

/* False if `text` has a length, as only a subnet may, and is none. */
static bool read_subnet(char *text, struct ism_interface_pattern *pattern)
{
    char *length = text;
    strsep(&length, "/");
    struct sockaddr_in four = {.sin_family = AF_INET};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, text, &four.sin_addr) == 1)
        memcpy(&pattern->subnet, &four, sizeof four);
    else if (inet_pton(AF_INET6, text, &six.sin6_addr) == 1)
        memcpy(&pattern->subnet, &six, sizeof six);
    else
        return length == NULL;
    long bits = bits_of(pattern->subnet.ss_family);
    if (length != NULL && !ism_parse_integer(length, 0, bits, &bits))
        return false;
    pattern->prefix_bits = (unsigned)bits;
    return true;
}

/* `pattern` comes with the marks of the one before it. */
static bool read_pattern(char *item, bool weighted, struct ism_interface_pattern *pattern)
{
    item = trim(item);
    if (*item == '^') {
        pattern->excludes = true;
        item = trim(item + 1);
    }
    if (*item == '=' && item[1 + strspn(item + 1, "0123456789")] != '\0') { /* not a lone weight */
        pattern->whole_name = true;
        item++;
    }
    char *name = trim(strsep(&item, "="));
    long weight = 0;
    if (item != NULL &&
        (!weighted || pattern->excludes || !ism_parse_integer(item, 1, ISM_MAX_WEIGHT, &weight)))
        return false;
    pattern->weight = (unsigned)weight;
    pattern->family = take_family(name);
    if (*name == '\0' || strlen(name) >= sizeof pattern->name)
        return false;
    snprintf(pattern->name, sizeof pattern->name, "%s", name);
    return read_subnet(name, pattern);
}

static enum ism_status refuse_filter(const char *setting, const char *text, bool weighted)
{
    if (weighted)
        return ism_error(ISM_ERR_INVALID,
                         "%s=%s: expected dev[=weight],... with whole weights from 1 to %d, such "
                         "as eth0=3,eth1=2. A dev is a name, a prefix, a pattern such as eth* or a "
                         "subnet such as 10.1.0.0/16; those after ^ are left out",
                         setting, text, ISM_MAX_WEIGHT);
    return ism_error(ISM_ERR_INVALID,
                     "%s=%s: expected names, prefixes, patterns such as eth* or subnets such as "
                     "10.1.0.0/16, with commas between; those after ^ are left out",
                     setting, text);
}

enum ism_status ism_interface_filter_parse(const char *setting, const char *text, bool weighted,
                                           const struct ism_interface *all,
                                           struct ism_interface_filter *filter)
{
    char copy[ISM_SETTING_TEXT_MAX];
    snprintf(copy, sizeof copy, "%s", text);
    filter->count = filter->including = 0;
    struct ism_interface_pattern before = {0};
    for (char *rest = *trim(copy) != '\0' ? copy : NULL; rest != NULL;) {
        if (filter->count == ISM_MAX_PATTERNS)
            return ism_error(ISM_ERR_LIMIT, "%s=%s: give at most %d names or patterns", setting,
                             text, ISM_MAX_PATTERNS);
        struct ism_interface_pattern *pattern = &filter->patterns[filter->count++];
        *pattern = (struct ism_interface_pattern){.excludes = before.excludes,
                                                  .whole_name = before.whole_name};
        if (!read_pattern(strsep(&rest, ","), weighted, pattern))
            return refuse_filter(setting, text, weighted);
        filter->including += !pattern->excludes;
        before = *pattern;
    }
    for (const struct ism_interface *each = all; each->name[0] != '\0'; each++)
        ism_interface_filter_know(filter, each->name);
    return ISM_OK;
}

void ism_interface_filter_know(struct ism_interface_filter *filter, const char *name)
{
    for (size_t i = 0; i < filter->count; i++)
        filter->patterns[i].whole_name |= strcmp(filter->patterns[i].name, name) == 0;
}

bool ism_interface_pattern_matches(const struct ism_interface_pattern *pattern, const char *name,
                                   const struct sockaddr_storage *address)
{
    if (pattern->family != AF_UNSPEC && (address == NULL || pattern->family != address->ss_family))
        return false;
    if (pattern->subnet.ss_family != AF_UNSPEC)
        return address != NULL && ism_same_subnet(&pattern->subnet, address, pattern->prefix_bits);
    if (strpbrk(pattern->name, "*?[") != NULL)
        return fnmatch(pattern->name, name, 0) == 0;
    /* A device's whole name covers its labels, and an RDMA device's covers its ports. */
    const size_t length = strlen(pattern->name);
    return strncmp(pattern->name, name, length) == 0 &&
           (!pattern->whole_name || name[length] == '\0' || name[length] == ':');
}

bool ism_interface_is_excluded(const struct ism_interface_filter *filter, const char *name,
                               const struct sockaddr_storage *address)
{
    for (size_t i = filter->including; i < filter->count; i++)
        if (ism_interface_pattern_matches(&filter->patterns[i], name, address))
            return true;
    return false;
}

int ism_interface_rank(const struct ism_interface_filter *filter, const struct ism_interface *entry)
{
    const char *name = entry->name;
    if (ism_interface_is_excluded(filter, name, &entry->address))
        return -1;
    for (size_t i = 0; i < filter->including; i++)
        if (ism_interface_pattern_matches(&filter->patterns[i], name, &entry->address))
            return (int)i;
    return filter->including == 0 ? 0 : -1;
}
