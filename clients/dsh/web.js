// What the Context button asks of DSH's web server. DSH's login covers routes registered with
// `connection`, and none registered with `webServer`.
import {readFile} from 'node:fs/promises'

const FRAMING_ORIGIN = /^http:\/\/(127\.0\.0\.1|localhost)(:\d+)?$/

export default function serveButton(ctx, server) {
  ctx.inject(['connection'], ({connection}) => {
    const route = (method, name, fetch) =>
      connection.fetch.register({path: `/api/contextui/${name}`, methods: [method], requestBody: 'buffered', fetch})

    route('GET', 'button.js', async () => {
      const script = await readFile(new URL('button.js', import.meta.url))
      return new Response(script, {headers: {'Content-Type': 'text/javascript; charset=utf-8'}})
    })

    route('POST', 'status', async request => {
      const origin = localOrigin(request)
      // Should this fail, the state says so.
      if (origin) await server.call('POST', '/frame-leases', {origin}).catch(() => {})
      return Response.json({state: await server.state(), url: server.address})
    })

    // Whoever is signed in to DSH can run commands as its user, so this gives them nothing new.
    route('POST', 'ticket', async request =>
      Response.json(localOrigin(request) ? await server.call('POST', '/tickets') : {}))
  })
}

/** DSH has checked that the Origin is its own. A browser on another computer cannot reach us. */
function localOrigin(request) {
  return request.headers.get('Origin')?.match(FRAMING_ORIGIN)?.[0]
}
