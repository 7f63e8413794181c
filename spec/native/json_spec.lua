local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

describe("JSON", function()
  it("keeps integers, floats and empty arrays apart", function()
    local text = '{"a":[],"b":{},"c":[1,9007199254740993,0.1,1e+300,null,true]}'
    assert.equal(text, json.encode(json.decode(text)))
    assert.equal("integer", math.type(json.decode("1")))
    assert.equal("float", math.type(json.decode("1.0")))
    assert.equal("0", json.encode(json.decode("-0.0")))
    assert.equal(0.1 + 0.2, json.decode(json.encode(0.1 + 0.2)))
  end)

  it("writes keys in order, however many there are", function()
    for _, count in ipairs({ 3, 32, 33, 100 }) do
      local object, fields = {}, {}
      for i = 1, count do
        object[("k%03d"):format(i)], fields[i] = i, ('"k%03d":%d'):format(i, i)
      end
      local text = "{" .. table.concat(fields, ",") .. "}"
      assert.equal(text, json.encode(object))
      assert.same(object, json.decode(text))
    end
  end)

  it("opens tables down to a depth", function()
    assert.equal('{\n  "a": [1,2],\n  "b": []\n}', json.encode({ a = { 1, 2 }, b = tables.list() }, 1))
  end)

  it("reads and writes escapes", function()
    assert.equal('é😀\u{FFFD}/\n\\"\0', json.decode([["\u00E9\ud83d\ude00\ud800\/\n\\\"\u0000"]]))
    assert.equal([["é\"\\\n\u0001\ufffd"]], json.encode('é"\\\n\1\255'))
  end)

  it("leaves out an object's nulls unless they are asked for, and takes Python's NaN for one", function()
    assert.same({ b = { json.null } }, json.decode('{"a": null, "b": [NaN]}'))
    assert.same({ a = json.null }, json.decode('{"a": null}', { nulls = true }))
  end)

  it("keeps only the fields that are named", function()
    local text = '{"skip": [{"a": "]\\""}], "nodes": {"x": {"id": 1, "sql": "}"}}, "list": [{"a": 1, "b": 2}]}'
    local only = { nodes = { ["*"] = { id = true } }, list = { b = true } }
    assert.same({ nodes = { x = { id = 1 } }, list = { { b = 2 } } }, json.decode(text, { only = only }))
  end)

  it("gives the cause and the line of a fault", function()
    for text, expected in pairs({
      [""] = { "the text ends too early", 1 },
      ['{"a":\n[1,'] = { "the text ends too early", 2 },
      ["[1,\n]"] = { "a value should stand here", 2 },
      ["[0x10]"] = { "a value should stand here", 1 },
      ["[1 2]"] = { "a comma or a closing bracket should stand here", 1 },
      ["{a: 1}"] = { "a string in double quotes should stand here", 1 },
      ['"\\x"'] = { "a string holds an unknown escape", 1 },
      ["{}\n{}"] = { "more text follows the value", 2 },
      [("["):rep(100000)] = { "values are nested more than 200 deep", 1 },
    }) do
      assert.same({ nil, expected[1], expected[2] }, { json.decode(text) })
    end
  end)
end)
