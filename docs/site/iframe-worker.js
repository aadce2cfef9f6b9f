// The site's search runs in a web worker, and browsers refuse to start one from a file on disk.
// When the site is opened without a server, this runs the worker's script in a hidden frame.

class FrameWorker {
  constructor(url) {
    this.onmessage = null;
    this.frame = document.createElement("iframe");
    this.frame.hidden = true;
    document.body.append(this.frame);

    // The script takes the frame's window for a worker's scope, and answers through `postMessage`.
    this.scope = this.frame.contentWindow;
    this.scope.postMessage = (data) => this.onmessage?.({ data });

    const script = this.scope.document.createElement("script");
    script.src = url;
    this.loaded = new Promise((resolve) => script.addEventListener("load", resolve));
    this.scope.document.head.append(script);
  }

  async postMessage(data) {
    await this.loaded;
    const copy = this.scope.structuredClone(data);
    this.scope.dispatchEvent(new MessageEvent("message", { data: copy }));
  }

  terminate() {
    this.frame.remove();
  }
}

if (location.protocol === "file:") {
  window.Worker = FrameWorker;
}
