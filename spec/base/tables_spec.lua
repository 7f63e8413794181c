local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

describe("tables", function()
  it("marks the lists that it makes, so that an empty one is [] in JSON", function()
    assert.equal("[[],[],[],{}]", json.encode({ tables.list(), tables.keys({}), tables.filter({ "x" }, tonumber), {} }))
    assert.is_true(tables.is_list({ false }))
    assert.is_false(tables.is_list({}))
  end)

  it("walks a map in the order of its keys", function()
    local seen = {}
    for key, value in tables.sorted({ b = false, c = 1, a = 2 }) do
      seen[#seen + 1] = key .. "=" .. tostring(value)
    end
    assert.same({ "a=2", "b=false", "c=1" }, seen)
  end)

  it("makes sets", function()
    assert.same({ a = true, b = true }, tables.words(" a\n b a"))
    assert.same({ ["a b"] = true }, tables.set({ "a b" }))
  end)

  it("gives each word its meaning, false included", function()
    assert.same({ y = true, yes = true, no = false }, tables.by_word({ [true] = "y yes", [false] = "no" }))
  end)

  it("lists what fits a pattern", function()
    assert.same({ "a", "b c" }, tables.matches("/a//b c", "[^/]+"))
  end)

  it("slices no further than a list's end", function()
    assert.same({ false, "c" }, tables.slice({ "a", false, "c" }, 2, math.maxinteger))
    assert.same({}, tables.slice({ "a" }, 2, 1))
  end)

  it("maps, dropping nil but not false", function()
    local results = { "one", nil, false }
    assert.same(
      { "one", false },
      tables.map({ 1, 2, 3 }, function(i)
        return results[i]
      end)
    )
  end)

  it("groups in the order of first items", function()
    assert.same({ { "bb", "cc" }, { "a" } }, tables.group({ "bb", "a", "cc" }, string.len))
  end)

  it("extends a list in place, and merges into a new table", function()
    local list, base = { 1 }, { a = 1, b = 1 }
    assert.equal(list, tables.extend(list, { 2, 3 }))
    assert.same({ 1, 2, 3 }, list)
    assert.same({ a = 1, b = false }, tables.merge(base, nil, { b = false }))
    assert.same({ a = 1, b = 1 }, base)
  end)

  it("compares deeply, both ways", function()
    assert.is_true(tables.equal({ a = { 1, false } }, { a = { 1, false } }))
    assert.is_false(tables.equal({ a = { 1 } }, { a = { 1, false } }))
    assert.is_false(tables.equal({ a = { 1, false } }, { a = { 1 } }))
    assert.is_false(tables.equal({}, "text"))
    assert.is_true(tables.equal({ a = 1, b = 2 }, { a = 1.0, c = 3 }, { b = true, c = true }))
    assert.is_false(tables.equal({ a = { b = 1 } }, { a = { b = 2 } }, { b = true }))
    local ring, other = {}, {}
    ring[1], other[1] = ring, other
    assert.error_matches(function()
      tables.equal(ring, other)
    end, "holds itself")
  end)
end)
