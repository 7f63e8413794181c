local expression = require("vlroute.formats.expression")
local tables = require("vlroute.base.tables")

local function parse(source)
  return expression
    .parser(source, 1, function(position, message)
      error(("%d: %s"):format(position, message), 0)
    end)
    :expression()
end

-- The tree, with brackets around every node that has parts.
local function show(node)
  if node.type == "literal" or node.type == "name" then
    return node.name or tostring(node.value)
  end
  local parts = { node.name or node.type }
  for _, field in ipairs({ "object", "left", "right" }) do
    parts[#parts + 1] = node[field] and show(node[field])
  end
  tables.extend(parts, tables.map(node.items or {}, show))
  for _, keyword in ipairs(node.keywords or {}) do
    parts[#parts + 1] = keyword.name .. "=" .. show(keyword.value)
  end
  return "(" .. table.concat(parts, " ") .. ")"
end

describe("an expression", function()
  for source, tree in pairs({
    ["1 - 2 - 3 * 4"] = "(- (- 1 2) (* 3 4))",
    ["not a == b or c and d"] = "(or (not (== a b)) (and c d))",
    ["a not in b"] = "(not in a b)",
    ["a < b < c"] = "(and (< a b) (< b c))",
    ["a if b else c"] = "(if b a c)",
    ["a.b[1](x, k=2, **rest)"] = "(call (index (b a) 1) x k=2 **=rest)",
    ["a | f(1) is not none"] = "(not (none (f a 1)))",
    ["[(1), (1,), {1: 2}, {1},]"] = "(list 1 (list 1) (dict 1 2) (list 1))",
    ["f(  # a comment\n 1_000,\n 1.5e1)"] = "(call f 1000 15.0)",
    [ [['a\n' "\u00e9" r'\n' """'"""]] ] = "a\né\\n'",
  }) do
    it("is read from " .. source, function()
      assert.equal(tree, show(parse(source)))
    end)
  end

  for source, message in pairs({
    ["f(1"] = "4: ) should stand here",
    ["1 +"] = "4: a value should stand here",
    ["f'{x}'"] = "1: an f-string is computed",
    [("["):rep(2000)] = "nested too deeply",
  }) do
    it("fails with " .. message, function()
      assert.error_matches(function()
        parse(source)
      end, message, 1, true)
    end)
  end
end)
