/* vlroute.native.codes: CRC-32, MD5 and Base64, each from a library of the system. See lua/types/codes.lua.
 * They load on first use: to link them would add a sixth to the program's start-up. */
#include "bindings/binding.h"

#include <dlfcn.h>

/* Fills in `function`, a pointer to a function, unless that has been done. */
static void load(lua_State *L, void *function, const char *library, const char *symbol) {
    void *address = NULL;
    memcpy(&address, function, sizeof address);
    void *opened = address ? NULL : dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    address = opened ? dlsym(opened, symbol) : address;
    if (!address) {
        luaL_error(L, "%s; install the package that has %s", dlerror(), library);
    }
    memcpy(function, &address, sizeof address);
}

static int crc32(lua_State *L) {
    static unsigned long (*update)(unsigned long crc, const char *bytes, size_t length);
    vlr_slice bytes = vlr_check_slice(L, 1);
    load(L, &update, "libz.so.1", "crc32_z");
    lua_pushinteger(L, (lua_Integer)update(0, bytes.data, bytes.length));
    return 1;
}

static int md5(lua_State *L) {
    static char *(*digest)(const char *bytes, size_t length, char *digits);
    vlr_slice bytes = vlr_check_slice(L, 1);
    load(L, &digest, "libmd.so.0", "MD5Data");
    lua_pushstring(L, digest(bytes.data, bytes.length, (char[33]){0}));
    return 1;
}

static int base64(lua_State *L) {
    static int (*encode)(const char *bytes, size_t length, char *digits, size_t room);
    vlr_slice bytes = vlr_check_slice(L, 1);
    load(L, &encode, "libresolv.so.2", "__b64_ntop"); /* b64_ntop of <resolv.h>, which comes with the C library */
    size_t length = (bytes.length + 2) / 3 * 4;
    char *digits = lua_newuserdatauv(L, length + 1, 0);
    encode(bytes.data, bytes.length, digits, length + 1);
    lua_pushlstring(L, digits, length);
    return 1;
}

static int from_base64(lua_State *L) {
    static int (*decode)(const char *digits, char *bytes, size_t room);
    vlr_slice digits = vlr_check_slice(L, 1);
    load(L, &decode, "libresolv.so.2", "__b64_pton");
    char *bytes = lua_newuserdatauv(L, digits.length + 1, 0);
    int length = strlen(digits.data) == digits.length ? decode(digits.data, bytes, digits.length + 1) : -1;
    if (length < 0) {
        luaL_pushfail(L);
    } else {
        lua_pushlstring(L, bytes, (size_t)length);
    }
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_codes(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"crc32", crc32}, {"md5", md5}, {"base64", base64}, {"from_base64", from_base64}, {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
