---@meta vlroute.native.resolver
-- Identifiers, the names that vlroute makes, hashes and collisions.
--
-- A key is a relation's catalog, schema and name with "\31" between them; a part that it lacks is empty.

---@alias vlroute.Case "keep"|"lower"|"upper"|"lower_ascii"

---A dialect's rules, in the form that the native modules take.
---@class vlroute.Syntax: userdata

local resolver = {}

---@param rules table # `bare_case`, `quoted_case`, and the flags of src/sql/dialect.h
---@return vlroute.Syntax
function resolver.syntax(rules) end

---Reads a name as it is written in SQL, and folds its parts.
---@param text string
---@param syntax vlroute.Syntax
---@return string? key
---@return string? reason
function resolver.parse(text, syntax) end

---@param key string
---@return string? catalog
---@return string? schema
---@return string name
function resolver.split(key) end

---@param text string
---@param case vlroute.Case
---@return string
function resolver.fold(text, case) end

---@param catalog string?
---@param schema string?
---@param name string
---@param case vlroute.Case? # how the engine compares names; exactly, by default
---@return string key
function resolver.key(catalog, schema, name, case) end

---Names the versioned table of a model.
---@param schema string?
---@param name string
---@param data_hash string
---@return string schema
---@return string name
function resolver.table_name(schema, name, data_hash) end

---@param part string
---@param environment string
---@param case vlroute.Case # for the environment's name
---@return string
function resolver.suffix(part, environment, case) end

---Sanitises and lower-cases an environment's name.
---@param name string
---@return string
function resolver.environment(name) end

---Hashes strings and lists of strings to 32 hexadecimal digits. nil counts as "".
---@param ... string|string[]|nil
---@return string
function resolver.hash(...) end

---Pairs the index of each repeated key with the index of its first use, first use first.
---@param keys string[]
---@return [integer, integer][]
function resolver.collisions(keys) end

return resolver
