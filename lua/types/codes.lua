---@meta vlroute.native.codes
-- Standard codes for bytes. The two checksums are those that SQLMesh makes names of, and guard nothing.

local codes = {}

---@param bytes string
---@return integer # zlib's CRC-32
function codes.crc32(bytes) end

---@param bytes string
---@return string # 32 hexadecimal digits
function codes.md5(bytes) end

---@param bytes string
---@return string # padded, on one line
function codes.base64(bytes) end

---@param digits string # padded; white space is skipped
---@return string? # nil if it is not Base64
function codes.from_base64(digits) end

return codes
