---@meta vlroute.native.sql
-- The SQL scanner. Positions count bytes from 1 and include both ends, as string.sub does.

---@class vlroute.Token
---@field type "word"|"quoted"|"string"|"number"|"variable"|"symbol"|"jinja"
---@field text string # as written
---@field value string # without quotes and escapes
---@field first integer
---@field last integer
---@field has_variable true?

---@class vlroute.Reference
---@field key string
---@field first integer
---@field last integer
---@field aliased true?

---@class vlroute.ScannedFile
---@field properties table<string, string>? # the MODEL block's values as written, if there is a block
---@field lines table<string, integer>? # the line of each property
---@field preamble integer? # the length of what comes before the block
---@field block_has_variables true?
---@field references string[] # the key of each table that is read, in order
---@field digest string # of the SQL after the block, without comments, space and audits
---@field statements integer
---@field first integer # where those statements start
---@field last integer
---@field outputs {first: integer, last: integer}? # the outermost SELECT and its columns, if a comment stands among them
---@field has_variables true?
---@field has_jinja true?
---@field fault string? # why the SQL after the block cannot be read
---@field fault_line integer?

local sql = {}

---@param text string
---@param syntax vlroute.Syntax
---@return vlroute.Token[]?
---@return string? reason
function sql.tokens(text, syntax) end

---Finds the tables that a query reads.
---@param text string
---@param syntax vlroute.Syntax
---@return vlroute.Reference[]?
---@return string? reason
---@return integer? line
function sql.references(text, syntax) end

---Reads a model file. It fails only if the MODEL block cannot be read.
---@param text string
---@param syntax vlroute.Syntax
---@return vlroute.ScannedFile?
---@return string? reason
---@return integer? line
function sql.scan(text, syntax) end

---Scans model files on another thread, while Lua works on earlier ones. Close it to free its memory.
---@class vlroute.Scanner
local Scanner = {}

---Begins on these texts, in place of any earlier ones.
---@param texts string[]
function Scanner:start(texts) end

---Waits for them all, and gives what `sql.scan` would for one of them, but no reason.
---@param number integer
---@return vlroute.ScannedFile?
function Scanner:take(number) end

---@param syntax vlroute.Syntax
---@return vlroute.Scanner
---@return integer most # texts at a time
function sql.scanner(syntax) end

return sql
