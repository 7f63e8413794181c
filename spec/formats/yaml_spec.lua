local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local yaml = require("vlroute.formats.yaml")

local function plain(text, options)
  return yaml.parse(text, "f.yaml", options):plain()
end

local function refuses(fragment, text, options)
  local ok, fault = pcall(plain, text, options)
  assert(not ok and problems.is_failure(fault), ok and "it was read" or fault)
  assert.matches(fragment, tostring(fault), 1, true)
end

describe("YAML", function()
  it("has the scalars of version 1.2", function()
    assert.same(
      { 1, -2.5, 1000.0, 31, true, false, json.null, "no", "on", "12:30", "2030-01-31", "1.2.3", "1", "2" },
      plain("[1, -2.5, 1e3, 0x1F, True, FALSE, ~, no, on, '12:30', 2030-01-31, 1.2.3, '1', !!str 2]")
    )
  end)

  it("keeps a number as it was written, and as text if it has too many digits", function()
    assert.equal("007", yaml.parse("007", "f.yaml").text)
    assert.same(
      { "12345678901234567890123", "0x10000000000000001" },
      plain("[12345678901234567890123, 0x10000000000000001]")
    )
  end)

  it("takes an empty file for null", function()
    assert.is_nil(plain("# nothing\n"))
    assert.same({ a = 1 }, plain("---\na: 1\n---\n"))
  end)

  it("merges maps under their own keys, the first of them winning", function()
    local text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2, w: 2}\nc: {x: 3, <<: [*a, *b], w: 3}"
    assert.same({ x = 3, y = 1, z = 2, w = 3 }, plain(text).c)
  end)

  it("gives a value the line of its key, in the file that was rendered", function()
    local root = yaml.parse("a: &x\n  - 1\nb: *x", "f.yaml", { lines = { 10, 11, 20 } })
    assert.same({ file = "f.yaml", line = 10 }, root:get("a"):origin())
    assert.equal(20, root:get("b").line)
  end)

  it("refuses a repeated key, unless it is read as dbt reads it", function()
    refuses('f.yaml:2: "a" is set twice; the first is on line 1', "a: 1\na: 2")
    assert.same({ a = 2 }, plain("a: 1\na: 2", { as_dbt = true }))
  end)

  it("takes yes, no, on and off for booleans only as dbt does", function()
    assert.same({ "yes", "Off", "no" }, plain("[yes, Off, 'no']"))
    assert.same({ true, false, "no" }, plain("[yes, Off, 'no']", { as_dbt = true }))
  end)

  it("names the characters that only look like spaces", function()
    refuses("f.yaml:2: not valid YAML: this line is indented with a tab", "a:\n\tb: 1")
    refuses("f.yaml:2: not valid YAML: this line has a no-break space", "a:\n  b:\u{A0}1\n  c: 2")
    assert.same({ a = "b\tc" }, plain("a:\tb\tc\t# d"))
  end)

  it("gives the line of any other fault", function()
    refuses("f.yaml:2: not valid YAML", "a: 1\nb: c: d")
    refuses("f.yaml:1: an alias names no anchor", "a: &a [*a]")
    refuses("f.yaml:1: << merges only maps", "<<: [1]")
    refuses("f.yaml:1: a key here is not plain text", "a: {{ b }}")
    refuses("f.yaml:4: the file holds a second YAML document", "a: 1\n---\n---\nb: 2")
  end)

  it("counts the depth that an alias brings with it", function()
    local deep = ("["):rep(60) .. "%s" .. ("]"):rep(60)
    refuses("nested more than 100 deep", ("a: &a %s\nb: %s"):format(deep:format(1), deep:format("*a")))
  end)
end)
