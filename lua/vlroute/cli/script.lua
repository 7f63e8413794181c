-- Finds and runs the scripts of `vlroute run`.
local bundle = require("vlroute.native.bundle")
local defaults = require("vlroute.api.defaults")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local status = require("vlroute.cli.status")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local script = {}

local FOLDER = "lua/scripts/"
local DEEPEST_FRAME, HIGHEST_STATUS = 50, 255

---@return table<string, string> # the bundled scripts' texts, by name
local function bundled()
  local texts = {}
  for _, path in ipairs(bundle.list(FOLDER)) do
    texts[fs.stem(path)] = bundle.read(path)
  end
  return texts
end

---The bundled scripts. Each one's first line is its summary.
---@return {name: string, summary: string}[]
function script.list()
  local texts = bundled()
  return tables.map(tables.keys(texts), function(name)
    return { name = name, summary = texts[name]:match("^%-%- ([^\n]-)%.?\n") }
  end)
end

---A bare name means a bundled script first, so that a stray file cannot take its place.
---@param name string
---@return string text
---@return string? path # nil for a bundled one
function script.read(name)
  local texts = bundled()
  if not texts[name] and (fs.is_file(name) or name:find("/")) then
    return fs.read(name), name
  end
  local text = texts[name:gsub("%.lua$", "")]
  if not text then
    local meant = wording.nearest(name, texts)
    local choices = "name a Lua file, or " .. wording.series(tables.keys(texts), "or")
    problems.raise({
      message = ("there is no script %s"):format(name),
      help = meant and ("did you mean %s?"):format(meant) or choices,
    })
  end
  return text
end

---A message handler that gives a script's error its file, its line and the calls that led there.
---@param fault any
---@return any
local function locate(fault)
  if problems.is_failure(fault) or (type(fault) == "string" and fault:find("^vlroute[%w._]*:%d+:")) then
    return problems.trace(fault) -- a user's error that has its place, or a fault in vlroute
  end
  local places = {}
  for level = 2, DEEPEST_FRAME do
    local frame = debug.getinfo(level, "Sl") or {}
    if frame.source and frame.source:sub(1, 1) == "@" and frame.currentline > 0 then
      places[#places + 1] = { file = frame.source:sub(2), line = frame.currentline }
    end
  end
  local text = secrets.redact(tostring(type(fault) == "table" and fault.message or fault))
  local origin, notes = table.remove(places, 1), {}
  for i, place in ipairs(places) do
    notes[i] = "called from " .. problems.place(place)
  end
  local line, rest = text:match("^[^\n]-:(%d+): (.*)")
  if origin and tonumber(line) ~= origin.line and line then
    origin = nil -- it names another place itself
  end
  return { origin = origin, message = origin and rest or text, notes = notes }
end

---@param name string
---@return function
local function compile(name)
  local text, path = script.read(name)
  local chunk, fault = load(text:gsub("^#", "--"), "@" .. (path or name), "t")
  if not chunk then
    local line, message = tostring(fault):match(":(%d+): (.*)")
    problems.raise({
      origin = { file = name, line = tonumber(line) },
      message = "not valid Lua: " .. (message or fault),
    })
  elseif path then
    package.path = fs.folder(path) .. "/?.lua;" .. package.path
  end
  return chunk --[[@as function]]
end

---@param result any # what a script returned
---@return integer
local function status_of(result)
  if type(result) ~= "number" then
    return status.of_failure(result == false)
  end
  local number = math.tointeger(result)
  return number and number >= 0 and number <= HIGHEST_STATUS and number or status.ERROR
end

---@param name string
---@param words string[] # its arguments
---@param options vlroute.GivenOptions # the defaults of its calls to the API
---@return integer status
function script.run(name, words, options)
  local chunk = compile(name)
  for option, value in pairs(options) do
    defaults[option] = value
  end
  _G.arg = tables.extend({ [0] = name }, words)
  package.loaded.argparse = nil -- it takes `arg` as it loads
  local ok, result = xpcall(chunk, locate, table.unpack(words))
  if ok then
    return status_of(result)
  elseif problems.is_failure(result) or type(result) == "string" then
    error(result, 0)
  end
  return problems.raise(result)
end

return script
