#include "core/store_check.h"

#include "core/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Version 1 of LMDB's file format, which is in the machine's own byte order and word size. */
enum { BRANCH = 1, LEAF = 2, OVERFLOW = 4, BIG_VALUE = 1 };
enum { HEADER_PAGES = 2, SMALLEST_PAGE = 512, LARGEST_PAGE = 32768, MAX_DEPTH = 32, LONGEST_KEY = 511 };

typedef struct {
    size_t number;
    uint16_t unused;
    uint16_t kind;
    uint16_t bounds[2]; /* of the free space between the offsets and the nodes; or an overflow's length */
} page_head;

typedef struct {
    uint32_t low;  /* a value's length, or the low half of a child's page number */
    uint16_t high; /* a value's flags, or the rest of that number */
    uint16_t key_length;
} node_head;

typedef struct {
    uint32_t page_size; /* only in the tree of free pages */
    uint16_t flags;
    uint16_t depth;
    size_t page_counts[3];
    size_t entries;
    size_t root;
} tree;

typedef struct {
    page_head page;
    uint32_t magic;
    uint32_t version;
    void *address;
    size_t map_size;
    tree free_pages;
    tree records;
    size_t last_page;
    size_t transaction;
} header;

typedef struct {
    int descriptor;
    header header;
    size_t page_size;
    uint8_t *claimed; /* a flag for each page */
    bool in_free_pages;
    size_t least_key; /* that the next entry in the tree of free pages may have */
    size_t entries;
    int error;
} walk;

static bool read_at(walk *check, void *out, size_t length, size_t offset) {
    ssize_t count = pread(check->descriptor, out, length, (off_t)offset);
    if (count < 0) {
        check->error = errno;
    }
    return count >= 0 && (size_t)count == length;
}

static bool read_header(walk *check, size_t index) {
    const header *found = &check->header;
    if (!read_at(check, &check->header, sizeof *found, index * check->page_size)) {
        return false;
    }
    size_t size = found->free_pages.page_size;
    bool is_page_size = size >= SMALLEST_PAGE && size <= LARGEST_PAGE && (size & (size - 1)) == 0;
    if (!is_page_size || (index > 0 && size != check->page_size)) {
        return false;
    }
    check->page_size = size;
    return found->free_pages.flags == MDB_INTEGERKEY && found->records.flags == 0 && found->last_page >= 1 &&
           found->last_page < found->map_size / size;
}

int vlr_store_check_headers(const char *folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/data.mdb", folder);
    walk check = {.descriptor = open(path, O_RDONLY | O_CLOEXEC), .error = MDB_CORRUPTED};
    if (check.descriptor < 0) {
        return 0;
    }
    bool sound = lseek(check.descriptor, 0, SEEK_END) == 0 || (read_header(&check, 0) && read_header(&check, 1));
    close(check.descriptor);
    return sound ? 0 : check.error;
}

/* Each page has one use: it is free, or it is in one place in one tree. */
static bool claim(walk *check, size_t first, size_t count) {
    size_t end = check->header.last_page + 1;
    if (first < HEADER_PAGES || first >= end || count > end - first || memchr(check->claimed + first, 1, count)) {
        return false;
    }
    memset(check->claimed + first, 1, count);
    return true;
}

/* A value in the tree of free pages is a count, and then that many page numbers. */
static bool claim_free_pages(walk *check, size_t offset, size_t length) {
    size_t numbers[256];
    size_t count = 0;
    if (!read_at(check, &count, sizeof count, offset) || count >= length / sizeof count) {
        return false;
    }
    for (size_t i = 0, batch = sizeof numbers / sizeof count; i < count; i++) {
        size_t wanted = count - i < batch ? count - i : batch;
        if (i % batch == 0 && !read_at(check, numbers, wanted * sizeof count, offset + (i + 1) * sizeof count)) {
            return false;
        }
        if (!claim(check, numbers[i % batch], 1)) {
            return false;
        }
    }
    return true;
}

static bool check_overflow(walk *check, size_t number, size_t length) {
    page_head head;
    if (!read_at(check, &head, sizeof head, number * check->page_size)) {
        return false;
    }
    uint32_t pages = 0;
    memcpy(&pages, head.bounds, sizeof pages);
    return head.number == number && head.kind == OVERFLOW && length + sizeof head <= pages * check->page_size &&
           claim(check, number, pages);
}

/* `value` is where the value starts in memory, and `offset` where in the file. */
static bool check_value(walk *check, node_head node, const char *value, size_t offset) {
    if (node.high == BIG_VALUE) {
        size_t number = 0;
        memcpy(&number, value, sizeof number);
        if (!check_overflow(check, number, node.low)) {
            return false;
        }
        offset = number * check->page_size + sizeof(page_head);
    } else if (node.high != 0) {
        return false;
    }
    check->entries++;
    return !check->in_free_pages || claim_free_pages(check, offset, node.low);
}

/* Free pages are filed under transaction numbers. Unless those rise from 1, LMDB hands a page out twice. */
static bool check_order(walk *check, node_head node, const char *key, bool is_leaf) {
    size_t number = 0;
    if (node.key_length != sizeof number) {
        return false;
    }
    memcpy(&number, key, sizeof number);
    bool is_in_order = number >= check->least_key && number <= check->header.transaction;
    check->least_key = is_leaf ? number + 1 : number;
    return is_in_order;
}

static size_t count_nodes(page_head head) {
    return (head.bounds[0] - sizeof head) / 2;
}

static size_t node_offset(const char *page, size_t index) {
    uint16_t offset = 0;
    memcpy(&offset, page + sizeof(page_head) + 2 * index, sizeof offset);
    return offset;
}

/* The nodes fill the end of the page without a gap, and the offsets name each of them once. */
static bool check_layout(const walk *check, const char *page, page_head head) {
    bool named[LARGEST_PAGE / 2];
    memset(named, 0, check->page_size / 2);
    size_t count = count_nodes(head);
    for (size_t i = 0; i < count; i++) {
        size_t offset = node_offset(page, i);
        if (offset % 2 != 0 || offset >= check->page_size) {
            return false;
        }
        named[offset / 2] = true;
    }
    size_t at = head.bounds[1];
    for (node_head node; count > 0 && at + sizeof node <= check->page_size && named[at / 2]; count--) {
        memcpy(&node, page + at, sizeof node);
        size_t stored = node.high == BIG_VALUE ? sizeof(size_t) : node.low;
        at += sizeof node + node.key_length + (head.kind == LEAF ? stored : 0);
        at += at % 2;
        if (at > check->page_size || node.key_length > LONGEST_KEY) {
            return false;
        }
    }
    return count == 0 && at == check->page_size;
}

static bool check_page(walk *check, size_t number, unsigned depth);

/* In the order of their keys. The page's layout must be sound. */
static bool check_nodes(walk *check, const char *page, page_head head, unsigned depth) {
    bool is_leaf = head.kind == LEAF;
    for (size_t i = 0; i < count_nodes(head); i++) {
        node_head node;
        size_t key = node_offset(page, i) + sizeof node;
        memcpy(&node, page + key - sizeof node, sizeof node);
        bool has_key = is_leaf || i > 0;
        if (check->in_free_pages && has_key && !check_order(check, node, page + key, is_leaf)) {
            return false;
        }
        size_t value = key + node.key_length;
        if (is_leaf ? !check_value(check, node, page + value, head.number * check->page_size + value)
                    : !check_page(check, (size_t)((uint64_t)node.high << 32 | node.low), depth - 1)) {
            return false;
        }
    }
    return true;
}

static bool is_sound_head(const walk *check, page_head head, size_t number, unsigned depth) {
    size_t fewest_nodes = depth > 1 && !check->in_free_pages ? 2 : 1;
    return head.number == number && head.kind == (depth > 1 ? BRANCH : LEAF) &&
           head.bounds[0] >= sizeof head + 2 * fewest_nodes && head.bounds[0] <= head.bounds[1] &&
           head.bounds[1] <= check->page_size && (head.bounds[0] | head.bounds[1]) % 2 == 0;
}

static bool check_page(walk *check, size_t number, unsigned depth) {
    char *page = malloc(check->page_size);
    if (!page) {
        check->error = ENOMEM;
        return false;
    }
    bool sound = claim(check, number, 1) && read_at(check, page, check->page_size, number * check->page_size);
    if (sound) {
        page_head head;
        memcpy(&head, page, sizeof head);
        sound = is_sound_head(check, head, number, depth) && check_layout(check, page, head) &&
                check_nodes(check, page, head, depth);
    }
    free(page);
    return sound;
}

static bool check_tree(walk *check, const tree *checked) {
    check->in_free_pages = checked == &check->header.free_pages;
    check->entries = 0;
    check->least_key = 1;
    if (checked->root == SIZE_MAX) {
        return checked->depth == 0 && checked->entries == 0;
    }
    return checked->depth >= 1 && checked->depth <= MAX_DEPTH && check_page(check, checked->root, checked->depth) &&
           check->entries == checked->entries;
}

int vlr_store_check_pages(MDB_txn *transaction) {
    walk check = {.error = MDB_CORRUPTED};
    size_t latest = mdb_txn_id(transaction) - 1; /* commits use the two headers by turns */
    if (mdb_env_get_fd(mdb_txn_env(transaction), &check.descriptor) != 0 || !read_header(&check, 0) ||
        !read_header(&check, latest % HEADER_PAGES) || check.header.transaction != latest) {
        return check.error;
    }
    check.claimed = calloc(check.header.last_page + 1, 1);
    if (!check.claimed) {
        return ENOMEM;
    }
    bool sound = check_tree(&check, &check.header.records) && check_tree(&check, &check.header.free_pages);
    free(check.claimed);
    return sound ? 0 : check.error;
}
