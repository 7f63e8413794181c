-- SQLMesh's ignore_patterns. A pattern counts from the project's root, where ** spans
-- folders, and also against the end of a path.
local files = require("vlroute.native.files")
local fs = require("vlroute.base.fs")
local tables = require("vlroute.base.tables")

---@param globs string[] # one for each part of a path, or ** for any number of parts
---@param parts string[]
---@return boolean # whether the globs match the last of the parts
local function matches_end(globs, parts)
  local i, at = #globs, #parts
  local retry_glob, retry_at -- the glob before the latest **, and where it was last tried
  while i > 0 do
    if globs[i] == "**" then
      i = i - 1
      retry_glob, retry_at = i, at
    elseif at > 0 and files.matches(globs[i], parts[at]) then
      i, at = i - 1, at - 1
    elseif retry_glob and retry_at > 0 then
      retry_at = retry_at - 1
      i, at = retry_glob, retry_at
    else
      return false
    end
  end
  return true
end

---@param patterns string[]?
---@return fun(path: string): boolean is_ignored # for a path within the project
return function(patterns)
  if not patterns then -- SQLMesh's default
    return function(path)
      return path:find("/.ipynb_checkpoints/", 1, true) ~= nil
    end
  end
  local all_globs = tables.map(patterns, function(pattern)
    local glob = fs.normalize(pattern):gsub("%[%^([^%]/]*%])", "[[.^.]%1") -- for Python, only ! negates a set
    return tables.matches(glob, "[^/]+")
  end)
  return function(path)
    local parts = tables.matches(path, "[^/]+")
    for _, globs in ipairs(all_globs) do
      if matches_end(globs, parts) then
        return true
      end
    end
    return false
  end
end
