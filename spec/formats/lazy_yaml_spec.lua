local Sandbox = require("spec.support.sandbox")
local files = require("vlroute.native.files")
local lazy_yaml = require("vlroute.formats.lazy_yaml")
local same_yaml = require("spec.support.same_yaml")
local tables = require("vlroute.base.tables")

describe("lazy YAML", function()
  local box = Sandbox.each()

  local function is_lazy(text, unwanted)
    box:write({ ["a.yml"] = text })
    return same_yaml(box:file("a.yml"), unwanted)
  end

  for what, text in
    tables.sorted({
      ["scalars of every kind"] = "a: [1, -2.5, '3', yes, 'no', ~, !!str 4, 0x1f, .5, x]\nb:\n  |\n  text\nc:\n",
      ["a repeated key, and one that is empty"] = "a: 1\nb: {}\na:\n  - 2\n? \n: []\n",
      ["an anchor that nothing uses"] = "a: &x {b: <<}\n",
      ["a mark of UTF-8 and Windows' line ends"] = "\u{FEFF}a:\r\n  b: é\r\n",
      ["a scalar alone"] = "x",
      ["values as deep as may be"] = ("["):rep(101) .. ("]"):rep(101),
    })
  do
    it("gives the usual nodes for " .. what, function()
      assert.is_true(is_lazy(text))
    end)
  end

  for what, text in
    tables.sorted({
      ["an alias"] = "a: &x 1\nb: *x\n",
      ["a merge key"] = "<<: {a: 1}\n",
      ["a key that is no scalar"] = "a: {{ b }}\n",
      ["a second document"] = "a: 1\n---\nb: 2\n",
      ["a fault"] = "a: [\n",
      ["a zero byte"] = "a: b\0\n",
      ["nothing"] = "# empty\n",
      ["values that are too deep"] = ("["):rep(102) .. ("]"):rep(102),
    })
  do
    it("leaves a file with " .. what .. " to the usual reader", function()
      assert.is_false(is_lazy(text))
    end)
  end

  it("empties what is unwanted only in an entry, and still minds what is in it", function()
    local text = "models:\n- {name: a, columns: [{name: b}], meta: {columns: [c]}}\n- [columns, [d]]\ncolumns: [e]\n"
    assert.is_true(is_lazy(text, "columns"))
    assert.is_false(is_lazy("models: [{columns: [*x]}]", "columns"))
  end)

  it("keeps many files apart, which outlive their batch", function()
    local paths, numbers = {}, {}
    for i = 1, 40 do
      box:write({ [i .. ".yml"] = "n: " .. i })
      paths[i], numbers[i] = box:file(i .. ".yml"), 41 - i
    end
    local roots
    do
      local batch <close> = files.read(paths, 100)
      roots = lazy_yaml(batch, numbers, paths)
    end
    for i, number in ipairs(numbers) do
      assert.same({ value = number, origin = { file = paths[number], line = 1 } }, roots[i]:setting("n"))
    end
  end)
end)
