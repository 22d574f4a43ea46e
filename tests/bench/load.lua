-- Posts the file named by BODY, and prints the result as JSON. Each "<new>" in the file becomes a
-- word that no earlier request has held.
local parts, sent = {}, os.time() % 100000 * 10000000
for part in (io.open(os.getenv("BODY")):read("*a") .. "<new>"):gmatch("(.-)<new>") do
  table.insert(parts, part)
end

function request()
  sent = sent + 1
  return wrk.format("POST", nil, nil, table.concat(parts, string.format("n%x", sent)))
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('{"requests": %d, "failed": %d, "median": %f, "p99": %f}\n', summary.requests,
    errors.status + errors.timeout + errors.connect + errors.read + errors.write,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
