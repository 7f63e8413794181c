-- The two checksums that SQLMesh makes names of. Neither guards anything here.
local checksums = {}

local WORD = 0xFFFFFFFF

local CRC_OF_BYTE = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do
    crc = crc >> 1 ~ (crc & 1) * 0xEDB88320
  end
  CRC_OF_BYTE[byte] = crc
end

---zlib's CRC-32.
---@param text string
---@return integer
function checksums.crc32(text)
  local crc, byte = WORD, string.byte
  for i = 1, #text do
    crc = crc >> 8 ~ CRC_OF_BYTE[(crc ~ byte(text, i)) & 0xFF]
  end
  return crc ~ WORD
end

-- For each of MD5's four rounds: its rotations, and the first word and the stride of its walk through a block.
local ROUNDS = {
  { rotations = { 7, 12, 17, 22 }, first = 0, stride = 1 },
  { rotations = { 5, 9, 14, 20 }, first = 1, stride = 5 },
  { rotations = { 4, 11, 16, 23 }, first = 5, stride = 3 },
  { rotations = { 6, 10, 15, 21 }, first = 0, stride = 7 },
}
local SINES, ROTATIONS, POSITIONS = {}, {}, {}
for step = 0, 63 do
  local round = ROUNDS[step // 16 + 1]
  SINES[step + 1] = math.floor(math.abs(math.sin(step + 1)) * 2 ^ 32)
  ROTATIONS[step + 1] = round.rotations[step % 4 + 1]
  POSITIONS[step + 1] = (round.first + round.stride * step) % 16 + 1
end
local BLOCK = "<" .. ("I4"):rep(16)

---@param state integer[]
---@param words integer[]
local function add_block(state, words)
  local a, b, c, d = table.unpack(state)
  for step = 1, 64 do
    local mixed
    if step <= 16 then
      mixed = b & c | ~b & d
    elseif step <= 32 then
      mixed = b & d | c & ~d
    elseif step <= 48 then
      mixed = b ~ c ~ d
    else
      mixed = c ~ (b | ~d)
    end
    local sum, rotation = (a + mixed + SINES[step] + words[POSITIONS[step]]) & WORD, ROTATIONS[step]
    a, b, c, d = d, (b + (sum << rotation | sum >> (32 - rotation))) & WORD, b, c
  end
  for i, word in ipairs({ a, b, c, d }) do
    state[i] = (state[i] + word) & WORD
  end
end

---MD5, as RFC 1321 defines it.
---@param text string
---@return string # 32 hexadecimal digits
function checksums.md5(text)
  local padded = text .. "\128" .. ("\0"):rep((55 - #text) % 64) .. string.pack("<I8", #text * 8)
  local state = { 0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476 }
  for at = 1, #padded, 64 do
    add_block(state, { BLOCK:unpack(padded, at) })
  end
  return ("%02x"):rep(16):format(string.pack("<I4I4I4I4", table.unpack(state)):byte(1, 16))
end

return checksums
