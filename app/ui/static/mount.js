// Gradio runs this for each panel, with `element` and `props` in scope.
import(`/ui/panels/${props.panel}.js`).then((panel) => panel.mount(element));
