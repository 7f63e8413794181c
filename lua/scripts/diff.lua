-- What differs between two environments, or two checkouts.
local vlroute = require("vlroute")
local show = vlroute.resolver.show

local parser = vlroute.parser([[
Compares two sides. Each is a stored environment; else a checkout's folder, within which -p applies; else an
environment as the files would make it. Write ./NAME for a folder that has an environment's name.]])
parser:argument("old")
parser:argument("new")
parser:option("--environment", "The environment in which checkouts are compared", "prod")
parser:option("--format", "text or json", "text"):choices({ "text", "json" })
parser:flag("--exit-code", "Exit with 3 if there are differences")
local args = parser:parse()

---@param side string
---@return vlroute.ModelResult[]
---@return boolean? is_checkout
local function models_of(side)
  local is_path = side:find("/") or side:find("^%.")
  for _, stored in ipairs(is_path and {} or vlroute.environments().environments) do
    if stored.name == vlroute.resolver.environment(side) then
      return vlroute.load({ environment = side, stored = true }).models
    end
  end
  local folder <close> = io.open(side .. "/.")
  if not folder and not is_path then
    io.stderr:write(("warning: %s is not stored, so it is taken as the files would make it\n"):format(side))
    return vlroute.load({ environment = side }).models
  end
  local projects = {}
  for i, project in ipairs(vlroute.options().projects) do
    projects[i] = side .. "/" .. project
  end
  return vlroute.load({ projects = projects, environment = args.environment, cache = false }).models, true
end

---@param model vlroute.ModelResult?
---@return table?
local function facts_of(model)
  return model and { gateway = model.gateway, table = model.table, view = model.view, published = model.published }
end

local olds, is_old_checkout = models_of(args.old)
local news, is_new_checkout = models_of(args.new)
local are_checkouts = is_old_checkout and is_new_checkout

---@param model vlroute.ModelResult?
---@return table<string, vlroute.PublishedView>
local function by_key(model)
  local views = {}
  for _, published in ipairs(model and model.published or {}) do
    views[published.key] = published
  end
  return views
end

---@param a table?
---@param b table?
---@return boolean
local function differ(a, b)
  return vlroute.json.encode(a or {}) ~= vlroute.json.encode(b or {})
end

---Is it one dbt model in two targets? Each gives it another name and gateway, and so other hashes.
---@param old vlroute.ModelResult
---@param new vlroute.ModelResult
---@return boolean
local function is_retargeted(old, new)
  return old.built_by == "dbt" and (old.id ~= new.id or not are_checkouts and old.gateway ~= new.gateway)
end

---Views are matched by their keys. Grants are meant to differ between environments, so only checkouts' are compared.
---@param old vlroute.ModelResult?
---@param new vlroute.ModelResult?
---@return string[] # a few words on each view
---@return {moved: boolean?, changed: boolean?}
local function compare_views(old, new)
  local before, after, words, found = by_key(old), by_key(new), {}, {}
  -- A development environment has no views of the models that are as in prod, or that dbt did not build.
  local may_differ = old and new and old.metadata_hash ~= new.metadata_hash and not old.withheld and not new.withheld
  for _, is in ipairs(new and new.published or {}) do
    local was, text = before[is.key], show(is.view)
    if was and show(was.view) ~= text then
      text, found.moved = show(was.view) .. " -> " .. text, true
    end
    local notes = { may_differ and not was and " (added)" or "" }
    notes[2] = was and differ(was.shape, is.shape) and " (shape differs)" or ""
    notes[3] = was and are_checkouts and differ(was.grants, is.grants) and " (grants differ)" or ""
    words[#words + 1] = text .. table.concat(notes)
    found.changed = found.changed or words[#words] ~= text
  end
  for _, was in ipairs(old and old.published or {}) do
    if not after[was.key] then
      words[#words + 1] = show(was.view) .. (may_differ and " (removed)" or "")
      found.changed = found.changed or may_differ
    end
  end
  return words, found
end

---@param old vlroute.ModelResult?
---@param new vlroute.ModelResult?
---@param views {moved: boolean?, changed: boolean?}
---@return string?
local function change_of(old, new, views)
  if not old or not new then
    return old and "removed" or "added"
  end
  local was, is = old.fingerprint or "", new.fingerprint or ""
  if views.changed or old.built_by == "dbt" and was ~= is and was:match("^%a*") == is:match("^%a*") then
    return "changed"
  elseif is_retargeted(old, new) then
    local is_edited = differ(
      { old.kind, old.owner or "", old.description or "", old.tags },
      { new.kind, new.owner or "", new.description or "", new.tags }
    )
    return is_edited and "changed" or views.moved and "moved" or nil
  elseif old.data_hash ~= new.data_hash then
    return "changed"
  end
  return views.moved and "moved" or old.metadata_hash ~= new.metadata_hash and "changed" or nil
end

---What a model is known by, the surest first. dbt's names differ by target, and its sources and ephemeral models have no `node`.
---@param model vlroute.ModelResult
---@return (string|false)[]
local function identities(model)
  local is_dbt = model.built_by == "dbt"
  local file = is_dbt and ("%s\0%s\0%s"):format(model.project, model.path, model.kind)
  return {
    model.node or false,
    model.id,
    file and file .. "\0" .. model.model.name,
    model.kind == "ephemeral" and file,
  }
end

---@return {old: vlroute.ModelResult?, new: vlroute.ModelResult?}[] # every model once, in the order of their names
local function pair_models()
  local pairings, is_paired = {}, {}
  for i, old in ipairs(olds) do
    pairings[i] = { old = old }
  end
  for rank = 1, 4 do
    local waiting = {}
    for _, pairing in ipairs(pairings) do
      local identity = not pairing.new and identities(pairing.old)[rank]
      if identity then
        waiting[identity] = pairing
      end
    end
    for _, new in ipairs(news) do
      local identity = not is_paired[new] and identities(new)[rank]
      if identity and waiting[identity] then
        waiting[identity].new, is_paired[new] = new, true
        waiting[identity] = nil
      end
    end
  end
  for _, new in ipairs(news) do
    pairings[#pairings + 1] = not is_paired[new] and { new = new } or nil
  end
  table.sort(pairings, function(a, b)
    return (a.new or a.old).id < (b.new or b.old).id
  end)
  return pairings
end

local changes, lines = vlroute.json.list(), {}
for _, pairing in ipairs(pair_models()) do
  local old, new = pairing.old, pairing.new
  local words, views = compare_views(old, new)
  local change = change_of(old, new, views)
  if change then
    changes[#changes + 1] = { change = change, model = (new or old).model, old = facts_of(old), new = facts_of(new) }
    lines[#lines + 1] = ("%-8s %s  %s"):format(change, show(changes[#changes].model), table.concat(words, ", "))
  end
end

if args.format == "json" then
  print(vlroute.json.encode({ old = args.old, new = args.new, changes = changes }, 2))
else
  io.write(lines[1] and "CHANGE   MODEL, AND ITS VIEWS\n" or "")
  for _, line in ipairs(lines) do
    print((line:gsub("%c", "?")))
  end
  print(#changes == 1 and "1 model differs." or ("%d models differ."):format(#changes))
end
return args.exit_code and changes[1] and 3 or 0
