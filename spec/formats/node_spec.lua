local Node = require("vlroute.formats.node")
local json = require("vlroute.native.json")
local yaml = require("vlroute.formats.yaml")

describe("a node", function()
  local root = yaml.parse("z: {b: 1, none: ~, off: false}\nlist: [x, ~]\nempty: []", "base.yaml")

  it("follows keys, and takes a null for missing", function()
    assert.equal(1, root:get("z", "b").value)
    assert.is_nil(root:get("z", "none"))
    assert.is_nil(root:get("z", "b", "deeper"))
    assert.same({ value = false, origin = { file = "base.yaml", line = 1 } }, root:setting("z", "off"))
  end)

  it("gives its entries in the order written", function()
    local keys = {}
    for key in root:entries() do
      keys[#keys + 1] = key
    end
    assert.same({ "z", "list", "empty" }, keys)
  end)

  it("turns into plain Lua, and back", function()
    local text = '{"empty":[],"list":["x",null],"z":{"b":1,"off":false}}'
    assert.equal(text, json.encode(root:plain()))
    assert.equal(text, json.encode(Node.of(json.decode(text), { file = "VARIABLE" }):plain()))
  end)

  it("merges maps key by key, keeping each value's origin and changing neither side", function()
    local merged = root:merge(yaml.parse("z: {b: 2}\nlist: [y]", "over.yaml"))
    assert.same({ z = { b = 2, off = false }, list = { "y" }, empty = {} }, merged:plain())
    assert.equal("over.yaml", merged:get("z", "b").file)
    assert.equal("base.yaml", merged:get("z", "off").file)
    assert.equal(1, root:plain("z", "b"))
    assert.same(root:plain(), root:merge(yaml.parse("z:", "over.yaml")):plain())
  end)
end)
