---@meta vlroute.native.crypto

---A private RSA key.
---@class vlroute.Key
local Key = {}

---Signs as RS256 does: PKCS #1 v1.5 over SHA-256.
---@param message string
---@return string? signature
---@return string? reason
function Key:sign(message) end

---@return string # the SHA-256 of its public key in DER, 32 bytes
function Key:fingerprint() end

---Reads a key in PEM, or says why it cannot. It never asks for a passphrase.
---@alias vlroute.KeyReader fun(pem: string, passphrase: string?): vlroute.Key?, string?

local crypto = {}

---@param libraries string[] # where to look for libcrypto; only the first call looks
---@return vlroute.KeyReader?
---@return string? reason
function crypto.load(libraries) end

return crypto
