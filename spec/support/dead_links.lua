-- vlroute run dead_links.lua FOLDER: lists the links of README.md and docs/ there that lead to no file or heading.
local fs = require("vlroute.base.fs")

local root, status = assert(arg[1], "name a folder"), 0

local function has_heading(file, anchor)
  for title in ("\n" .. fs.read(file)):gmatch("\n#+ ([^\n]*)") do
    if title:lower():gsub("[^%w _-]", ""):gsub(" ", "-") == anchor then
      return true
    end
  end
end

local pages = { "README.md" }
for _, name in ipairs(fs.list(fs.join(root, "docs"))) do
  pages[#pages + 1] = name:find("%.md$") and "docs/" .. name or nil
end
for _, page in ipairs(pages) do
  local from = fs.join(root, page)
  for link in fs.read(from):gsub("```.-```", ""):gmatch("%]%(([^):]+)%)") do
    local path, anchor = link:match("^([^#]*)#?(.*)$")
    local file = path == "" and from or fs.folder(from) .. "/" .. path
    if not (fs.is_file(file) or fs.is_folder(file)) or anchor ~= "" and not has_heading(file, anchor) then
      print(("%s: %s"):format(page, link))
      status = 1
    end
  end
end
return status
