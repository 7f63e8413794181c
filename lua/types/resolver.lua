---@meta vlroute.native.resolver
-- Identifiers, the names that vlroute makes, and the work on a whole set of models: order, hashes, views and collisions.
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
---@param case vlroute.Case|vlroute.Syntax # by a dialect's rules, it is folded as a bare name if it could be one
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

---Sanitises and lower-cases an environment's name.
---@param name string
---@return string
function resolver.environment(name) end

---Hashes strings and lists of strings to 32 hexadecimal digits. nil counts as "".
---@param ... string|string[]|nil
---@return string
function resolver.hash(...) end

---Puts models in order, parents first, and otherwise as they are given.
---@generic T
---@param models T[] # each may have `parents`, a list of ids
---@param by_id table<string, T>
---@return T[] order
---@return T[]? cycle # models that read each other, if some do
function resolver.sort(models, by_id) end

---Sets each model's `data_hash`. One that has a hash keeps it, unless vlroute builds the model and knows its query.
---@param order vlroute.ResolvedModel[] # parents first
---@param by_id table<string, vlroute.ResolvedModel>
function resolver.hash_models(order, by_id) end

---@class vlroute.SuffixRule
---@field suffixed ("catalog"|"schema"|"name")? # the part that gets the environment's name; the schema for a missing catalog
---@field syntax vlroute.Syntax? # folds what is added

---Completes views' names in place, with the default schema and the environment's suffix.
---@param views vlroute.Relation[]
---@param rules vlroute.SuffixRule[] # one for each view
---@param environment string
function resolver.name_views(views, rules, environment) end

---Pairs the index of each repeated name with the index of its first use, first use first.
---@param names (vlroute.Relation|string)[]
---@param cases vlroute.Case[]? # for each relation, how its engine compares names
---@return [integer, integer][]
function resolver.collisions(names, cases) end

return resolver
