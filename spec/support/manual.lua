-- Runs the examples of a Markdown page, top to bottom, in one folder and as if in one shell.
--
--   ```yaml file=PATH   writes the file
--   ```sh               runs; it must succeed
--   ```console          runs its `$ ` lines; each other line must be in their output, in order; `...` matches anything
--   ```lua, yaml, json  must parse
--
-- Further words after the language:
--
--   status=N     the exit status of the block's last command
--   in=FOLDER    start again in a copy of this folder of the checkout; "." and "empty" are special
--   needs=A,B    programs, or upper-case environment variables; without them the rest up to the next `in` is skipped
--   manual       no test can run this
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")
local yaml = require("vlroute.formats.yaml")

local manual = {}

local WORDS = tables.words("file status in needs manual")
local SHELLS = tables.words("sh bash shell")

-- The fenced blocks of a page: each one's language, words, lines and place.
function manual.blocks(text, page)
  local blocks, block, fence, indent, number = {}, nil, nil, nil, 0
  for line in text:gmatch("([^\n]*)\n?") do
    number = number + 1
    if block and line:match("^%s*(`+)%s*$") == fence then
      block = nil
    elseif block then
      table.insert(block.lines, line:sub(#indent + 1))
    elseif line:find("^%s*```") then
      local language, rest
      indent, fence, language, rest = line:match("^(%s*)(`+)(%S*)(.*)")
      block = { language = language, lines = {}, place = ("%s:%d"):format(page, number) }
      for word, value in rest:gmatch("([^%s=]+)=?(%S*)") do
        assert(WORDS[word], ("%s: a fence cannot say %s"):format(block.place, word))
        block[word] = value
      end
      blocks[#blocks + 1] = block
    end
  end
  return blocks
end

-- Splits blocks where one starts again in a new folder.
function manual.sessions(blocks)
  local sessions = {}
  for _, block in ipairs(blocks) do
    if block["in"] or not sessions[1] then
      sessions[#sessions + 1] = {}
    end
    table.insert(sessions[#sessions], block)
  end
  return sessions
end

local function commands_of(block)
  if SHELLS[block.language] then
    return { { text = table.concat(block.lines, "\n"), expected = {} } }
  end
  local commands = {}
  for _, line in ipairs(block.lines) do
    local last = commands[#commands]
    if last and last.text:sub(-1) == "\\" then
      last.text = last.text .. "\n" .. line
    elseif line:sub(1, 2) == "$ " then
      commands[#commands + 1] = { text = line:sub(3), expected = {} }
    else
      table.insert(assert(last, block.place .. ": a console block starts with `$ `").expected, line)
    end
  end
  return commands
end

-- The first of the expected lines that the output lacks.
local function missing(expected, output)
  local text, at = output:gsub("%s+", " "), 1
  for _, line in ipairs(expected) do
    for piece in (line:gsub("%s+", " ") .. "..."):gmatch(" ?(.-) ?%.%.%.") do
      local _, last = text:find(piece, at, true)
      if not last then
        return line
      end
      at = last + 1
    end
  end
end

-- Runs some shell text where the last left off.
local function shell(box, text)
  local resume = [[. "$HOME/resume"; trap '{ export -p; printf "cd %q\n" "$PWD"; } >"$HOME/resume"' EXIT]]
  return box:shell(("exec 2>&1; %s; set -eo pipefail\n%s"):format(resume, text))
end

local function run_commands(box, block)
  local commands = commands_of(block)
  for i, command in ipairs(commands) do
    local result, status = shell(box, command.text), i == #commands and tonumber(block.status) or 0
    local lacking = missing(command.expected, result.out)
    if result.status ~= status or lacking then
      local fault = lacking and "its output lacks: " .. lacking or "exit status " .. result.status
      error(("%s: %s\n$ %s\n%s"):format(block.place, fault, command.text, result.out), 0)
    end
  end
end

local function parse(block, text)
  local reason
  if block.language == "lua" then
    reason = select(2, load(text, "=block", "t"))
  elseif block.language == "json" then
    reason = select(2, json.decode(text))
  elseif block.language == "yaml" and not text:find("{[{%%]") then -- Jinja comes first, and needs a project
    for document in ("\n" .. text .. "\n---\n"):gmatch("(.-)\n%-%-%-\n") do
      local ok, fault = pcall(yaml.parse, document, "block")
      reason = reason or not ok and tostring(fault)
    end
  end
  if reason then
    error(("%s: %s"):format(block.place, reason), 0)
  end
end

local function lacks(box, needs)
  for need in needs:gmatch("[^,]+") do
    if need:find("^[%u%d_]+$") and os.getenv(need) then
      box.env[need] = os.getenv(need)
    elseif box:shell("command -v " .. Sandbox.quote(need)).status ~= 0 then
      return need
    end
  end
end

local function prepare(box, folder)
  local links = "mkdir -p .home/bin work; ln -s \"$VLROUTE\" .home/bin/vlroute; echo 'cd work' >.home/resume"
  assert(box:shell(links).status == 0)
  -- As if it were installed, unless it is.
  local installed = fs.folder(fs.folder(Sandbox.PROGRAM)) .. "/share/vlroute"
  local shared = Sandbox.quote(fs.is_folder(installed) and installed or Sandbox.ROOT)
  assert(box:shell(("mkdir .home/share && ln -s %s .home/share/vlroute"):format(shared)).status == 0)
  box.env.PATH = box:file(".home/bin:") .. box.env.PATH
  box.env.LUA_CPATH_5_4 = fs.folder(Sandbox.PROGRAM) .. "/?.so;;"
  local work = setmetatable({ path = box:file("work") }, Sandbox)
  if folder == "." then
    setmetatable({ path = work:file("examples") }, Sandbox):copy("examples")
    local build = Sandbox.quote(fs.folder(Sandbox.PROGRAM))
    shell(box, ("cp -r %s .; ln -s %s build"):format(Sandbox.quote(fs.canonical("tools")), build))
  elseif folder and folder ~= "empty" then
    assert(fs.is_folder(folder), "there is no folder " .. folder)
    work:copy(folder)
  end
end

-- Runs one session's blocks, and raises at the first that fails. Gives the reason if it had to stop early.
function manual.run(blocks)
  local box <close> = Sandbox.new()
  prepare(box, blocks[1]["in"])
  for _, block in ipairs(blocks) do
    local text, lacking = table.concat(block.lines, "\n") .. "\n", block.needs and lacks(box, block.needs)
    if lacking then
      return ("%s needs %s"):format(block.place, lacking)
    elseif block.file then
      box:write({ [fs.join(shell(box, "pwd").out:match("[^\n]*"), block.file)] = text })
    elseif not block.manual and (SHELLS[block.language] or block.language == "console") then
      run_commands(box, block)
    elseif not block.manual then
      parse(block, text)
    end
  end
end

return manual
