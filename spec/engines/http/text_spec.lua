local text = require("vlroute.engines.http.text")

describe("http.text", function()
  it("writes an origin in one way", function()
    for url, origin in pairs({
      ["HTTPS://Trino.Test:443/a?b"] = "https://trino.test",
      ["http://trino.test:443"] = "http://trino.test:443",
      ["http://[::1]:08080/"] = "http://[::1]:8080",
    }) do
      assert.equal(origin, text.url(url).origin)
    end
  end)

  it("refuses a URL that readers might take differently", function()
    for _, url in ipairs({
      "https://a.test@b.test/",
      "https://a.test\\@b.test/",
      "https://a.test#@b.test/",
      "https://a.test?x",
      "https://a.test:65536/",
      "https://a.test/a b",
      "https://a.test/\r\nHost: b",
      "ftp://a.test/",
      "//a.test/",
    }) do
      assert.is_nil(text.url(url), url)
    end
  end)

  it("knows loopback from names that resemble it", function()
    assert.is_true(text.is_loopback("127.0.0.1"))
    assert.is_false(text.is_loopback("127.0.0.1.example.test"))
  end)

  it("encodes forms", function()
    assert.equal("a%20b=%26%3D%C3%A9&n=1", text.form({ n = 1, ["a b"] = "&=é" }))
  end)

  it("reads Retry-After as seconds or as a date", function()
    assert.equal(3, text.retry_after("3"))
    assert.equal(0, text.retry_after("Wed, 21 Oct 2015 07:28:00 GMT"))
    assert.near(3600, text.retry_after(os.date("!%a, %d %b %Y %H:%M:%S GMT", os.time() + 3600)), 60)
    assert.is_nil(text.retry_after("soon"))
  end)
end)
