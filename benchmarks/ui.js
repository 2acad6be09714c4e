// Clicks a control, and gives the milliseconds until the viewer has painted a new heatmap.
(control) =>
  new Promise((resolve) => {
    const stack = document.querySelector(".stack");
    const old = new Set(stack.children);
    const observer = new MutationObserver(() => {
      const replaced = ![...stack.children].some((sheet) => old.has(sheet));
      if (!replaced || !stack.querySelector(".heat")) return;
      observer.disconnect();
      // A task queued from a frame's callback runs once that frame has been painted.
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    });
    observer.observe(stack, { childList: true });
    const start = performance.now();
    control.click();
  });
