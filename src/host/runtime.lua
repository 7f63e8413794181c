-- Serves the modules and assets of the folder that VLROUTE_RUNTIME names, in place of those that are built in.
-- It is always built in itself, and runs before any other module.

local LARGEST_FILE = 64 << 20
local REFUSAL = [[
VLROUTE_RUNTIME names %s, which is no runtime: it has no readable %s
help: name a checkout of vlroute or a copy of PREFIX/share/vlroute, or unset the variable]]

---@param names table<string, any>
---@return fun(prefix: string): string[]
local function lister(names)
  return function(prefix)
    local found = {}
    for name in pairs(names) do
      found[#found + 1] = name:sub(1, #prefix) == prefix and name or nil
    end
    table.sort(found)
    return found
  end
end

---Reads each file once, so that the digest is of what runs.
---@param folder string
---@param files table # vlroute.native.files
---@return table<string, string> texts # by path within the folder
---@return string digest
local function read(folder, files)
  local paths, texts = {}, {}
  for _, top in ipairs({ "/lua/", "/policies/", "/state/" }) do
    for _, path in ipairs(files.list(folder .. top) or {}) do
      paths[#paths + 1] = path:find("^[%w_/-]+%.%w+$") and folder .. top .. path or nil -- not an editor's lock or backup
    end
  end
  local batch <close> = files.read(paths, LARGEST_FILE)
  for i, path in ipairs(paths) do
    texts[path:sub(#folder + 2)] = batch:bytes(i) or error(REFUSAL:format(folder, path), 0)
  end
  return texts, batch:digest()
end

---@param folder string
---@param built_in fun(name: string): function # finds the loader of a module that is built in
---@return function # for package.searchers
return function(folder, built_in)
  local bundle, modules = built_in("vlroute.native.bundle")(), {}
  local texts, digest = read(folder, built_in("vlroute.native.files")())
  for _, path in ipairs({ "lua/vlroute.lua", "state/format.lua", table.unpack(bundle.list("policies/")) }) do
    if not texts[path] then
      error(REFUSAL:format(folder, path), 0)
    end
  end
  for path in pairs(texts) do
    local name = path:gsub("^state/", "lua/vlroute/state/"):match("^lua/(vlroute.*)%.lua$")
    if name then
      modules[name:gsub("/init$", ""):gsub("/", ".")] = path
    end
  end
  bundle.runtime, bundle.digest = folder, bundle.digest .. digest
  bundle.list, bundle.modules = lister(texts), lister(modules)
  function bundle.read(path)
    return texts[path]
  end
  package.preload["vlroute.native.bundle"] = function()
    return bundle
  end
  return function(name)
    if not modules[name] then
      return (name == "argparse" or name:find("^vlroute%.native%.")) and built_in(name) or "not in " .. folder
    end
    local chunk, fault = load(texts[modules[name]], "=" .. name, "t") -- named as a built-in one is
    return chunk or error(("%s/%s%s"):format(folder, modules[name], tostring(fault):match(":%d+:.*") or fault), 0)
  end
end
