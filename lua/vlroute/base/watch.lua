-- Tells whether something has written to a file.
local files = require("vlroute.native.files")

---@param path string
---@return fun(): boolean # whether the file has been made or written since this call
return function(path)
  local _, size, modified = files.status(path)
  return function()
    local kind, new_size, new_modified = files.status(path)
    return kind == "file" and (new_size ~= size or new_modified ~= modified)
  end
end
