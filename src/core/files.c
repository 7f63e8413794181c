#include "core/files.h"
#include "core/parallel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILES_PER_TURN = 32 };

static int read_all(int descriptor, vlr_buffer *bytes, size_t limit) {
    struct stat status;
    size_t size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    while (size <= limit && bytes->length <= limit) {
        if (!vlr_buffer_reserve(bytes, size > bytes->length ? size - bytes->length + 1 : 1)) {
            return ENOMEM;
        }
        ssize_t count = read(descriptor, bytes->data + bytes->length, bytes->capacity - bytes->length);
        if (count < 0 && errno != EINTR) {
            return errno;
        }
        bytes->length += count > 0 ? (size_t)count : 0;
        /* A byte more than the size was asked for, so to get just that much shows the end without another read. */
        if (count == 0 || (count > 0 && bytes->length == size)) {
            return 0;
        }
    }
    return EFBIG;
}

typedef struct {
    vlr_file *files;
    size_t limit;
} reading;

static void read_file(void *context, size_t index) {
    const reading *work = context;
    vlr_file *file = &work->files[index];
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    file->error = descriptor < 0 ? errno : read_all(descriptor, &file->bytes, work->limit);
    file->hash = vlr_hash_of(vlr_buffer_slice(&file->bytes));
    if (descriptor >= 0) {
        close(descriptor);
    }
}

void vlr_files_read(vlr_file *files, size_t count, size_t limit) {
    vlr_run_jobs(read_file, &(reading){files, limit}, count, FILES_PER_TURN);
}

typedef struct {
    dev_t device;
    ino_t inode;
} folder_id;

/* Terminated paths, taken in the order they were added. */
typedef struct {
    vlr_buffer paths;
    size_t taken;
} queue;

typedef struct {
    vlr_buffer *files;
    queue folders;
    queue links;        /* entered after all the real folders */
    vlr_buffer entered; /* of folder_id */
    size_t depth;       /* the most parts that a file's path may have */
} listing;

/* Records the folder. Only one reached through a link can have been entered before. */
static bool enter(listing *list, DIR *folder) {
    struct stat status;
    if (fstat(dirfd(folder), &status) != 0) {
        return true;
    }
    const folder_id *entered = (const void *)list->entered.data;
    for (size_t i = 0; list->links.taken > 0 && i < list->entered.length / sizeof *entered; i++) {
        if (entered[i].inode == status.st_ino && entered[i].device == status.st_dev) {
            return false;
        }
    }
    folder_id id = {status.st_dev, status.st_ino};
    vlr_buffer_add(&list->entered, &id, sizeof id);
    return !list->entered.failed;
}

/* A dangling link counts as a file, so that reading it says what is wrong. */
static vlr_buffer *destination(listing *list, DIR *folder, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type == DT_REG || entry->d_type == DT_DIR) {
        return entry->d_type == DT_REG ? list->files : &list->folders.paths;
    }
    if (fstatat(dirfd(folder), entry->d_name, &status, 0) != 0 || S_ISREG(status.st_mode)) {
        return list->files;
    }
    return S_ISDIR(status.st_mode) ? &list->links.paths : NULL;
}

static size_t count_slashes(const char *path) {
    size_t count = 0;
    for (; *path; path++) {
        count += *path == '/';
    }
    return count;
}

static int list_folder(listing *list, const char *path, const char *prefix) {
    DIR *folder = opendir(path);
    if (!folder) {
        return errno;
    }
    int error = 0;
    bool goes_deeper = count_slashes(prefix) + 1 < list->depth;
    for (bool more = enter(list, folder); more;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        error = entry ? 0 : errno;
        more = entry != NULL;
        bool is_entry = entry && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
        vlr_buffer *out = is_entry ? destination(list, folder, entry) : NULL;
        if (out && (out == list->files || goes_deeper)) {
            vlr_buffer_add_text(out, prefix);
            vlr_buffer_add_text(out, entry->d_name);
            vlr_buffer_add(out, out == list->files ? "" : "/", out == list->files ? 1 : 2);
        }
    }
    closedir(folder);
    return error;
}

static const char *take(queue *waiting) {
    if (waiting->taken == waiting->paths.length) {
        return NULL;
    }
    const char *path = waiting->paths.data + waiting->taken;
    waiting->taken += strlen(path) + 1;
    return path;
}

int vlr_files_list(vlr_buffer *paths, vlr_buffer *where, const char *root, size_t depth) {
    if (!*root) { /* a slash after it would make it the whole disk */
        vlr_buffer_add_char(where, 0);
        return ENOENT;
    }
    listing list = {.files = paths, .depth = depth};
    int error = 0;
    for (const char *prefix = ""; prefix;) {
        where->length = 0;
        vlr_buffer_add_text(where, root);
        vlr_buffer_add_char(where, '/');
        vlr_buffer_add(where, prefix, strlen(prefix) + 1);
        error = where->failed ? ENOMEM : list_folder(&list, where->data, where->data + strlen(root) + 1);
        if (paths->failed || list.folders.paths.failed || list.links.paths.failed || list.entered.failed) {
            error = ENOMEM;
        }
        prefix = error ? NULL : take(&list.folders);
        if (!error && !prefix) {
            prefix = take(&list.links);
        }
    }
    vlr_buffer_free(&list.folders.paths);
    vlr_buffer_free(&list.links.paths);
    vlr_buffer_free(&list.entered);
    return error;
}
