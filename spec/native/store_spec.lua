local Sandbox = require("spec.support.sandbox")
local native = require("vlroute.native.store")

local function write(database, records)
  local writing <close>, reason, fault = database:begin("write")
  if not writing then
    return nil, reason, fault
  end
  for key, value in pairs(records) do
    local ok
    if value then
      ok, reason, fault = writing:put(key, value)
    else
      ok, reason, fault = writing:delete(key)
    end
    if not ok then
      return nil, reason, fault
    end
  end
  return writing:commit()
end

local function read_all(database)
  local reading <close>, reason, fault = database:begin()
  if not reading then
    return nil, reason, fault
  end
  local keys, values, scan_fault = reading:scan("")
  if not keys then
    return nil, values, scan_fault
  end
  local records = {}
  for i, key in ipairs(keys) do
    records[key] = values[i]
  end
  return records
end

describe("the native store", function()
  local box = Sandbox.each()

  local function open(mode)
    return assert(native.open(box.path, mode or "write"))
  end

  it("keeps what is committed, in the order of its keys", function()
    do
      local database <close> = open()
      assert(write(database, { ["a/2"] = "two", ["a/1"] = "", b = "\0", gone = "x" }))
      assert(write(database, { gone = false, never = false }))
    end
    local database <close> = open("read")
    local reading <close> = assert(database:begin())
    assert.same({ { "a/1", "a/2" }, { "", "two" } }, { reading:scan("a/") })
    assert.same({ {}, {} }, { reading:scan("c") })
    assert.equal("\0", reading:get("b"))
    assert.same({}, { reading:get("gone") })
  end)

  it("forgets what is aborted, or left open", function()
    local database <close> = open()
    do
      local writing <close> = assert(database:begin("write"))
      writing:put("a", "1")
      assert.equal("1", writing:get("a"))
    end
    assert.same({}, read_all(database))
  end)

  it("says when its map is full, and has room after growing", function()
    local database <close>, records = open(), { big = ("x"):rep(20 << 20) }
    assert.equal("full", select(3, write(database, records)))
    assert(database:grow())
    assert(write(database, records))
    assert.equal(20 << 20, #read_all(database).big)
  end)

  it("tells a missing folder from damage", function()
    assert.equal("system", select(3, native.open(box:file("missing"), "write")))
    box:write({ ["data.mdb"] = ("not a store "):rep(1000) })
    assert.equal("damaged", select(3, native.open(box.path, "write")))
  end)

  it("finds no fault in its own pages, however they were written", function()
    math.randomseed(1)
    local expected = {}
    for round = 1, 60 do
      local database <close>, changes = open(), {}
      for _ = 1, round % 10 == 0 and 3000 or math.random(60) do
        local key = ("%d"):format(math.random(1500))
        key = key:rep(tonumber(key) % 50 == 0 and 120 or 8)
        local length = math.random(20) == 1 and math.random(20000) or math.random(0, 400)
        changes[key] = round % 20 ~= 0 and math.random(3) > 1 and ("v"):rep(length)
        expected[key] = changes[key] or nil
      end
      assert(write(database, changes))
    end
    local database <close> = open()
    assert(write(database, {}))
    assert.same(expected, read_all(database))
  end)

  describe("with a damaged file", function()
    local sound, records

    before_each(function()
      records = { big = ("b"):rep(70000) }
      for i = 1, 400 do
        records["key/" .. i] = ("value %d "):format(i):rep(30)
      end
      local database <close> = open()
      assert(write(database, records))
      assert(write(database, { ["key/1"] = records["key/1"] }))
      sound = box:read("data.mdb")
    end)

    local function overwrite(at, bytes)
      box:write({ ["data.mdb"] = sound:sub(1, at - 1) .. bytes .. sound:sub(at + #bytes) })
    end

    it("refuses a value that has changed", function()
      box:write({ ["data.mdb"] = sound:gsub("value 333 ", "VALUE 333 ") })
      local database <close> = open("read")
      assert.equal("damaged", select(3, read_all(database)))
    end)

    it("refuses a file that was cut short, or whose pages have no size", function()
      box:write({ ["data.mdb"] = sound:sub(1, #sound // 2) })
      assert.equal("damaged", select(3, native.open(box.path)))
      overwrite(41, "\0\0\0\0")
      assert.equal("damaged", select(3, native.open(box.path)))
    end)

    it("writes nothing once a node claims more room than it has", function()
      local damaged = sound:gsub("..(......key/333)", "\255\127%1")
      box:write({ ["data.mdb"] = damaged })
      local database <close> = open()
      assert.equal("damaged", select(3, write(database, { other = "x" })))
      assert.is_true(damaged == box:read("data.mdb"))
    end)

    it("never crashes, and gives no wrong value", function()
      math.randomseed(2)
      local refused = 0
      for _ = 1, 150 do
        overwrite(math.random(0, #sound // 4096 - 1) * 4096 + math.random(48), string.char(math.random(0, 255)))
        local database <close> = native.open(box.path, "write")
        for key, value in pairs(database and read_all(database) or {}) do
          assert(records[key] == value, key)
        end
        refused = refused + (database and write(database, { ["key/7"] = false }) and 0 or 1)
      end
      assert.is_true(refused > 30)
    end)
  end)
end)
