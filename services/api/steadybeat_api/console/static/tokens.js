// A new token is shown once, from the API's answer, and is in no page that the server sends.
const form = document.querySelector("#creating form");
const shown = document.getElementById("secret");

form.addEventListener("answered", ({ detail }) => {
  form.reset();
  shown.showModal();
  shown.querySelector("input").value = detail.token;
  shown.querySelector("input").select();
});
shown.addEventListener("close", () => (shown.querySelector("input").value = ""));
