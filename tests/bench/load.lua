-- Sends one request over and over, taking secrets in turn, and checks every reply.
local requests, turn, expected = {}, 0, nil
wrong = 0

function init(args)
  local file = io.open(args[1])
  wrk.method, wrk.body, expected = "POST", file:read(), file:read()
  for name, value in file:read():gmatch("([^:;]+):([^;]+)") do wrk.headers[name] = value end
  for secret in file:lines() do
    wrk.headers["Authorization"] = "Bearer " .. secret
    requests[#requests + 1] = wrk.format()
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, headers, body)
  -- Only the end of a long reply, since searching all of it would take the server's time.
  local from = math.max(1, #body - 32768)
  if status ~= 200 or not body:find(expected, from, true) or body:find('"isError":true', from, true) then
    wrong = wrong + 1
  end
end

local threads = {}
function setup(thread) threads[#threads + 1] = thread end

function done(summary, latency)
  local errors = summary.errors
  local failed = threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  print(string.format('{"requests": %d, "seconds": %f, "p99": %f, "failed": %d}',
    summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e3, failed))
end
