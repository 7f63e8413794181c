---@meta vlroute.native.files
-- Files and folders. vlroute.fs turns these failures into errors for users.

---The contents of some files, held outside Lua's heap until they are asked for.
---@class vlroute.FileBatch
local Batch = {}

---A file as UTF-8 with "\n" line ends, whichever Unicode form it was saved in.
---@param index integer
---@return string?
---@return string? reason
---@return integer? errno # if it could not be read
---@return integer? line # if it is not text
function Batch:text(index) end

---@param index integer
---@return string?
---@return string? reason
---@return integer? errno
function Batch:bytes(index) end

---A hash of a file's bytes.
---@param index integer
---@return string?
---@return string? reason
---@return integer? errno
function Batch:hash(index) end

---A hash of all the paths and contents.
---@return string
function Batch:digest() end

local files = {}

---@param paths string[]
---@param limit integer # the most bytes that a file may have
---@return vlroute.FileBatch
function files.read(paths, limit) end

---Does to bytes what `Batch:text` does to a file.
---@param bytes string
---@param encoding string? # as iconv names it; by default, a form of Unicode
---@return string?
---@return string? reason
---@return nil
---@return integer? line
function files.decode(bytes, encoding) end

---The sorted paths, relative to `root`, of all files under it. Links are followed, and their loops are not.
---@param root string
---@param depth integer? # the most parts that a path may have; deeper folders are not opened
---@return string[]?
---@return string? reason
---@return integer? errno
---@return string? folder # the one that could not be read
function files.list(root, depth) end

---Follows links. One that leads nowhere is a "file", so that reading it says what is wrong.
---@param path string
---@return ("file"|"folder")?
---@return integer size
---@return number modified # seconds since 1970
---@return boolean is_regular # not a folder, a device or a pipe
function files.status(path) end

---@param path string
---@return true?
---@return string? reason
function files.make_folder(path) end

---@param path string
---@return string?
---@return string? reason
function files.real_path(path) end

---@param glob string # with *, ? and [], as in a shell
---@param name string
---@return boolean
function files.matches(glob, name) end

return files
