/* vlroute.native.crypto: RSA signatures from libcrypto, loaded on first use. See lua/types/crypto.lua.
 * The few functions are declared here, so that the build needs no OpenSSL. */
#include "bindings/binding.h"

#include <limits.h>

#define KEY_TYPE "vlroute.key"

enum { SHA256_BYTES = 32, LONGEST_SIGNATURE = 2048 /* that of a 16,384-bit key, OpenSSL's largest */ };

static struct {
    void *(*open_memory)(const void *bytes, int length);
    int (*close_memory)(void *stream);
    void *(*read_key)(void *stream, void **key, void *ask, const char *passphrase);
    const void *(*as_rsa)(void *key);
    int (*write_public)(void *key, unsigned char **end);
    void (*free_key)(void *key);
    void *(*new_context)(void);
    void (*free_context)(void *context);
    const void *(*sha256_method)(void);
    int (*begin_signing)(void *context, void **key_context, const void *method, void *engine, void *key);
    int (*sign)(void *context, void *signature, size_t *signature_length, const void *bytes, size_t length);
    void *(*sha256)(const void *bytes, size_t length, void *digest);
    void (*clear_errors)(void); /* libcurl and libpq read the same queue of errors */
} crypto;

static const char *const symbols[] = {
    "BIO_new_mem_buf", "BIO_free",       "PEM_read_bio_PrivateKey", "EVP_PKEY_get0_RSA", "i2d_PUBKEY",
    "EVP_PKEY_free",   "EVP_MD_CTX_new", "EVP_MD_CTX_free",         "EVP_sha256",        "EVP_DigestSignInit",
    "EVP_DigestSign",  "SHA256",         "ERR_clear_error",
};

static int close_key(lua_State *L) {
    void **key = (void **)luaL_checkudata(L, 1, KEY_TYPE);
    if (*key) {
        crypto.free_key(*key);
        *key = NULL;
    }
    return 0;
}

static void *check_key(lua_State *L) {
    void **key = (void **)luaL_checkudata(L, 1, KEY_TYPE);
    luaL_argcheck(L, *key, 1, "the key is closed");
    return *key;
}

static int sign(lua_State *L) {
    void *key = check_key(L);
    vlr_slice message = vlr_check_slice(L, 2);
    char signature[LONGEST_SIGNATURE];
    size_t length = sizeof signature;
    void *context = crypto.new_context();
    bool is_signed = context && crypto.begin_signing(context, NULL, crypto.sha256_method(), NULL, key) == 1 &&
                     crypto.sign(context, signature, &length, message.data, message.length) == 1;
    crypto.free_context(context);
    crypto.clear_errors();
    if (!is_signed) {
        return vlr_fail(L, "libcrypto will not sign with it");
    }
    lua_pushlstring(L, signature, length);
    return 1;
}

static int fingerprint(lua_State *L) {
    void *key = check_key(L);
    int length = crypto.write_public(key, NULL);
    unsigned char *public_key = lua_newuserdatauv(L, length > 0 ? (size_t)length : 0, 0);
    unsigned char *end = public_key;
    char digest[SHA256_BYTES];
    if (length <= 0 || crypto.write_public(key, &end) != length || !crypto.sha256(public_key, (size_t)length, digest)) {
        crypto.clear_errors();
        return luaL_error(L, "%s", vlr_no_memory);
    }
    lua_pushlstring(L, digest, sizeof digest);
    return 1;
}

static int read_key(lua_State *L) {
    vlr_slice pem = vlr_check_slice(L, 1);
    /* Without a passphrase, even an empty one, libcrypto would ask on the terminal. */
    const char *passphrase = luaL_optstring(L, 2, "");
    luaL_argcheck(L, pem.length <= INT_MAX, 1, "too long");
    void **key = (void **)vlr_push_owner(L, KEY_TYPE, sizeof *key);
    void *stream = crypto.open_memory(pem.data, (int)pem.length);
    *key = stream ? crypto.read_key(stream, NULL, NULL, passphrase) : NULL;
    crypto.close_memory(stream);
    bool is_rsa = *key && crypto.as_rsa(*key);
    crypto.clear_errors();
    if (!is_rsa) {
        return vlr_fail(L, *key ? "it is not an RSA key" : "it is no private key, or its passphrase is another");
    }
    return 1;
}

static int load(lua_State *L) {
    if (!vlr_load_library(L, symbols, &crypto, sizeof crypto)) {
        return 2;
    }
    lua_pushcfunction(L, read_key);
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_crypto(lua_State *L) {
    static const luaL_Reg methods[] = {{"sign", sign}, {"fingerprint", fingerprint}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"load", load}, {NULL, NULL}};
    vlr_define_type(L, KEY_TYPE, close_key, methods);
    luaL_newlib(L, functions);
    return 1;
}
