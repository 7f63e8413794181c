-- Files and paths, with errors that a user can act on.
local files = require("vlroute.native.files")
local limits = require("vlroute.base.limits")
local problems = require("vlroute.base.problems")
local system = require("vlroute.native.system")

local fs = {}

local EFBIG, SLASH = 27, ("/"):byte()

---@param path string
---@return boolean
function fs.is_absolute(path)
  return path:sub(1, 1) == "/"
end

---@param folder string
---@param path string
---@return string
function fs.join(folder, path)
  if folder == "." or path:byte() == SLASH then
    return path
  end
  return folder:byte(-1) == SLASH and folder .. path or folder .. "/" .. path
end

---Removes `.` and `..` without asking the disk.
---@param path string
---@return string
function fs.normalize(path)
  local parts = {}
  for part in path:gmatch("[^/]+") do
    if part == ".." and #parts > 0 and parts[#parts] ~= ".." then
      parts[#parts] = nil
    elseif part ~= "." then
      parts[#parts + 1] = part
    end
  end
  local normal = (fs.is_absolute(path) and "/" or "") .. table.concat(parts, "/")
  return normal == "" and "." or normal
end

---@param path string
---@return string
function fs.folder(path)
  return path:match("^(.+)/[^/]*$") or (fs.is_absolute(path) and "/" or ".")
end

---@param path string
---@return string
function fs.name(path)
  return path:match("^.*/(.*)") or path
end

---A file's name without its last extension.
---@param path string
---@return string
function fs.stem(path)
  local name = fs.name(path)
  return name:match("^(.+)%.[^.]*$") or name
end

---The one name of a file, with links followed as far as the path exists.
---@param path string
---@return string
function fs.canonical(path)
  local folder = fs.folder(path)
  return files.real_path(path) or folder == path and path or fs.normalize(fs.join(fs.canonical(folder), fs.name(path)))
end

---@param path string
---@return boolean
function fs.is_file(path)
  return files.status(path) == "file"
end

---@param path string
---@return boolean
function fs.is_folder(path)
  return files.status(path) == "folder"
end

---Passes on what a batch gave for a file, or raises why it gave nothing.
---@param path string
---@param contents string?
---@param reason string?
---@param errno integer?
---@param line integer?
---@return string
function fs.expect(path, contents, reason, errno, line)
  if contents then
    return contents
  end
  ---@type vlroute.Problem
  local problem = { origin = { file = path, line = line }, message = "cannot be read: " .. tostring(reason) }
  if errno == EFBIG then
    problem.help = ("vlroute reads files up to %d MiB, and seeds, manifests and exports up to %d MiB"):format(
      limits.file_bytes >> 20,
      limits.data_bytes >> 20
    )
  else
    problem.help = line and "save it as UTF-8" or "check its path and its permissions"
  end
  return problems.raise(problem)
end

---Reads text as UTF-8 with "\n" line ends, whichever Unicode form it was saved in.
---@param path string
---@param limit integer?
---@return string
function fs.read(path, limit)
  local batch <close> = files.read({ path }, limit or limits.file_bytes)
  return fs.expect(path, batch:text(1))
end

---@param path string
---@param limit integer?
---@return string
function fs.read_bytes(path, limit)
  local batch <close> = files.read({ path }, limit or limits.file_bytes)
  return fs.expect(path, batch:bytes(1))
end

---The sorted paths, relative to `folder`, of the files under it. A missing folder has none.
---@param folder string
---@param depth integer? # the most parts that a path may have
---@return string[]
function fs.list(folder, depth)
  local paths, reason, _, where = files.list(folder, depth)
  if not paths and fs.is_folder(folder) then
    fs.expect(where or folder, nil, reason)
  end
  return paths or {}
end

---Makes a folder and those above it.
---@param path string
---@return true?
---@return string? reason
function fs.make_folder(path)
  if fs.is_folder(path) then
    return true
  end
  if fs.folder(path) ~= path then
    fs.make_folder(fs.folder(path))
  end
  return files.make_folder(path)
end

---@param path string
---@param mode "wb"|"ab"
---@param ... string
---@return true?
---@return string? reason
local function write_directly(path, mode, ...)
  local file, reason = io.open(path, mode)
  if not file then
    return nil, tostring(reason):match("[^:]*$"):sub(2)
  end
  local written, write_reason = file:write(...)
  local closed, close_reason = file:close()
  if written and closed then
    return true
  end
  return nil, write_reason or close_reason --[[@as string]]
end

---@param path string
---@return boolean # whether it is a device, a pipe, or a name for a file that this process has open
local function is_stream(path)
  local kind, _, _, is_regular = files.status(path)
  return (kind == "file" and not is_regular) or (path:find("^/dev/std%l+$") or path:find("^/dev/fd/")) ~= nil
end

---Replaces a file whole, or leaves it as it was. A link is followed, and a device or a pipe is written to.
---@param path string
---@param ... string # its contents, in parts
---@return true?
---@return string? reason
function fs.try_write(path, ...)
  if is_stream(path) then
    return write_directly(path, "ab", ...)
  end
  path = files.real_path(path) or path
  local temporary = ("%s.%d.tmp"):format(path, (system.process()))
  local written, reason = write_directly(temporary, "wb", ...)
  if written and os.rename(temporary, path) then
    return true
  end
  os.remove(temporary)
  return nil, reason or "it cannot be replaced"
end

---@param path string
---@param contents string
function fs.write(path, contents)
  local ok, reason = fs.try_write(path, contents)
  if not ok then
    problems.raise({
      origin = { file = path },
      message = "cannot be written: " .. tostring(reason),
      help = "check that its folder exists, is writable and has room",
    })
  end
end

return fs
