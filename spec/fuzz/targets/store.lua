-- Damaged LMDB files. The input is a list of edits to a sound store, four bytes each: a page, an offset, a value.
local fs = require("vlroute.base.fs")
local native = require("vlroute.native.store")

local FOLDER, PAGE = assert(os.getenv("FUZZ_SCRATCH")), 4096
local DATA = fs.join(FOLDER, "data.mdb")

local function value_of(key)
  return key:rep(key == "key/7" and 1500 or 20)
end

local function write(database, first, last)
  local writing <close> = database:begin("write")
  for i = first, writing and last or 0 do
    if not (writing:delete("key/" .. i + 50) and writing:put("key/" .. i, value_of("key/" .. i))) then
      return nil
    end
  end
  return writing and writing:commit()
end

-- Several commits, so that the file has branch, leaf, overflow and free pages.
local function sound_file()
  local database <close> = assert(native.open(FOLDER, "write"))
  assert(write(database, 41, 80) and write(database, 1, 20) and write(database, 21, 24))
  return fs.read_bytes(DATA)
end
local SOUND = sound_file()

local function damage(input)
  local file <close> = assert(io.open(DATA, "wb"))
  file:write(#input % 4 == 3 and SOUND:sub(1, #SOUND * input:byte(-1) // 256) or SOUND)
  for at = 1, math.min(#input - 3, 64), 4 do
    local page, offset, value = string.unpack("<BI2c1", input, at)
    -- Half of the edits fall on the first bytes of a page, where its structure is.
    file:seek("set", page % (#SOUND // PAGE) * PAGE + offset % (offset >= 0x8000 and 160 or PAGE))
    file:write(value)
  end
end

return function(input)
  damage(input)
  local database <close> = native.open(FOLDER, #input % 4 == 1 and "read" or "write")
  local reading = database and database:begin("read")
  if not reading then
    return
  end
  local keys, values = reading:scan("")
  for i, key in ipairs(keys or {}) do
    assert(values[i] == value_of(key), "a damaged record passed for a sound one")
  end
  reading:get("key/7")
  reading:abort()
  write(database, 5, 30)
end
