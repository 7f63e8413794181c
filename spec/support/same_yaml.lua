-- Holds the lazy nodes of a YAML file against those that yaml.parse makes of it. For specs and the fuzzer.
local files = require("vlroute.native.files")
local fs = require("vlroute.base.fs")
local lazy_yaml = require("vlroute.formats.lazy_yaml")
local yaml = require("vlroute.formats.yaml")

local function compare(lazy, node, depth, unwanted)
  for _, field in ipairs({ "type", "file", "line", "text", "value" }) do
    assert(lazy[field] == node[field], "a lazy node has another " .. field)
  end
  local count = 0
  for key, child in node:entries() do
    count = count + 1
    assert(node.type == "list" or lazy.keys[count] == key, "a lazy node has other keys")
    if key == unwanted and depth == 2 and child.type ~= "scalar" then
      assert(not next(lazy:get(key).children), "what is unwanted is there")
    else
      compare(lazy.children[key], child, depth + 1, unwanted)
      assert(lazy:text_at(tostring(key)) == node:text_at(tostring(key)), "text_at differs")
      local found, wanted = lazy:get(tostring(key)), node:get(tostring(key))
      assert((found or {}).line == (wanted or {}).line and (found or {}).text == (wanted or {}).text, "get differs")
    end
  end
  assert(node.type == "scalar" or #(node.type == "map" and lazy.keys or lazy.children) == count, "it has more")
end

-- Gives whether the file has lazy nodes.
return function(file, unwanted)
  local batch <close> = files.read({ file }, 1 << 20)
  local root = lazy_yaml(batch, { 1 }, { file }, unwanted)[1]
  if root then
    local ok, node = pcall(yaml.parse, fs.read(file), file, { as_dbt = true })
    compare(root, assert(ok and node, "a file that is refused has lazy nodes"), 0, unwanted)
  end
  return root ~= false
end
