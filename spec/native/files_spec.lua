local Sandbox = require("spec.support.sandbox")
local files = require("vlroute.native.files")

describe("decoding text", function()
  it("reads each form of Unicode, and each line end", function()
    for _, bytes in ipairs({
      "a😀\n\n",
      "\u{FEFF}a😀\r\n\r",
      "\255\254" .. string.pack("<I2I2I2I2I2I2", 97, 0xD83D, 0xDE00, 13, 10, 10),
      "\254\255" .. string.pack(">I2I2I2I2I2", 97, 0xD83D, 0xDE00, 10, 10),
      string.pack("<I2I2I2I2I2", 97, 0xD83D, 0xDE00, 10, 10),
      string.pack("<I4I4I4I4I4", 0xFEFF, 97, 0x1F600, 13, 13),
      string.pack(">I4I4I4I4I4", 0xFEFF, 97, 0x1F600, 10, 10),
    }) do
      assert.equal("a😀\n\n", files.decode(bytes))
    end
  end)

  it("gives the line of what is not text", function()
    assert.same({ nil, "the file is neither UTF-8 nor UTF-16", nil, 2 }, { files.decode("a\r\n\233") })
    assert.same({ nil, "the file is neither UTF-8 nor UTF-16", nil, 1 }, { files.decode("\255\254a\0\0\216") })
    assert.same({ nil, "the file holds a zero byte, so it is not text", nil, 3 }, { files.decode("a\n\n\0") })
  end)

  it("converts from an encoding that is named", function()
    assert.equal(("€"):rep(5000), files.decode(("\128"):rep(5000), "CP1252"))
    assert.same({ nil, "the bytes are not in that encoding", nil, 2 }, { files.decode("a\n\128", "ASCII") })
    assert.same({ nil, "there is no such encoding", nil, 1 }, { files.decode("a", "none") })
  end)
end)

describe("files", function()
  local box = Sandbox.each()

  it("are read many at once, each with its own result", function()
    local paths = {}
    for i = 1, 300 do
      box:write({ [i .. ".txt"] = ("x"):rep(i * 100) })
      paths[i] = box:file(i .. ".txt")
    end
    paths[301], paths[302] = box:file("missing"), box.path
    local batch <close> = files.read(paths, 29900)
    for i = 1, 299 do
      assert.equal(i * 100, #batch:text(i))
    end
    assert.equal("File too large", select(2, batch:bytes(300)))
    assert.equal("No such file or directory", select(2, batch:text(301)))
    assert.equal("Is a directory", select(2, batch:text(302)))
  end)

  it("have a digest of their names and contents", function()
    local function digest(name)
      return files.read({ box:file(name) }, 100):digest()
    end
    local missing = digest("a")
    box:write({ a = "", b = "" })
    local empty = digest("a")
    assert.equal(empty, digest("a"))
    assert.not_equal(empty, missing)
    assert.not_equal(empty, digest("b"))
    box:write({ a = "x" })
    assert.not_equal(empty, digest("a"))
  end)

  it("are listed in order, through links, and once in spite of a loop", function()
    box:write({ ["root/z z/é.sql"] = "", ["root/a.sql"] = "", ["outside/b.sql"] = "" })
    local links =
      "ln -s ../outside out; ln -s . self; ln -s 'z z' alias; ln -s ../root ../outside/back; ln -s no broken"
    assert.equal(0, box:shell("cd root; mkfifo pipe; " .. links).status)
    assert.same({ "a.sql", "broken", "out/b.sql", "z z/é.sql" }, files.list(box:file("root")))
  end)

  it("are listed only as deep as is asked, through links too", function()
    box:write({ ["root/a"] = "", ["root/b/c"] = "", ["root/b/d/e"] = "", ["outside/f"] = "", ["outside/g/h"] = "" })
    assert.equal(0, box:shell("ln -s ../outside root/out").status)
    assert.same({ "a" }, files.list(box:file("root"), 1))
    assert.same({ "a", "b/c", "out/f" }, files.list(box:file("root"), 2))
  end)

  it("are not listed under a folder that is missing or has no name", function()
    assert.equal("No such file or directory", select(2, files.list(box:file("missing"))))
    assert.equal("No such file or directory", select(2, files.list("")))
  end)
end)
